// Fetching a screen and showing it without a reload, and keeping an open one up to date.

import { morph } from "./morph.js";

const POLL_MS = 1500;
const NOTICE_MS = 9000;
const main = document.getElementById("main");
const notices = document.getElementById("notices");
const offline = document.getElementById("offline");

/** Rises with each request whose answer will be shown, so that an older answer never replaces a newer. */
let latest = 0;

export function supersede() {
  latest += 1;
  return latest;
}

export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export function show(page) {
  supersede();
  document.title = page.title;
  document.body.dataset.version = page.body.dataset.version;
  morph(document.getElementById("sections"), page.getElementById("sections"));
  morph(main, page.getElementById("main"));
  tell(...page.getElementById("notices").children);
  dispatchEvent(new Event("shown"));
}

export function tell(...told) {
  if (!told.length) return;
  notices.replaceChildren(...told);
  for (const notice of told.filter((one) => one.matches(".done"))) {
    const timer = setInterval(() => {
      if (notice.matches(":hover, :focus-within")) return;
      notice.remove();
      clearInterval(timer);
    }, NOTICE_MS);
  }
}

/** Fetches this screen again. Gives the answer's page if it could not be shown. */
export async function reload() {
  const request = supersede();
  const response = await fetch(location.href, { headers: { "Skillkeep-Refresh": "1" } });
  const page = await parse(response);
  if (request !== latest) return null;
  if (!response.ok) return page;
  show(page);
  return null;
}

export function sayOffline(words) {
  offline.textContent = words;
  offline.hidden = !words;
}

async function poll() {
  if (document.hidden || document.querySelector("form[aria-busy]") || main.matches("[data-still]")) return;
  try {
    const response = await fetch("/version");
    if (response.status === 401) return sayOffline("You are signed out. Sign in again in another tab to go on.");
    const isStale = (await response.text()) !== document.body.dataset.version || main.matches("[data-unfinished]");
    const failed = response.ok && isStale && (await reload());
    sayOffline(failed ? `This screen is out of date. ${failed.getElementById("problem")?.textContent ?? ""}` : "");
  } catch {
    sayOffline("Skillkeep is not answering. What you have typed is kept.");
  }
}

export async function keepFresh() {
  tell(...notices.children);
  document.addEventListener("visibilitychange", poll);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await poll();
  }
}
