// Sending forms in place, so that a refusal leaves their text where it was typed. Every form also works without this.

import { TYPED } from "./morph.js";
import { parse, reload, sayOffline, show, supersede, tell } from "./screen.js";

const SEARCH_MS = 120;
const CHECK_MS = 350;
const main = document.getElementById("main");
let timer;

export function onInput({ target }) {
  const { form } = target;
  if (!form) return;
  if (form.matches("[data-instant]")) {
    clearTimeout(timer);
    timer = setTimeout(() => filter(form), SEARCH_MS);
  } else if (form.method === "post" && target.type !== "checkbox") {
    form.dataset.typed = "";
    clearTimeout(timer);
    if (form.dataset.check) timer = setTimeout(() => check(form), CHECK_MS);
  }
}

export async function onSubmit(event) {
  const form = event.target;
  if (form.matches("[data-instant]")) {
    event.preventDefault();
    await filter(form);
  } else if (form.method === "post" && !form.matches("[data-plain]")) {
    event.preventDefault();
    if (form.ariaBusy) return;
    const body = new URLSearchParams(new FormData(form, event.submitter));
    form.ariaBusy = "true";
    try {
      await send(form, body);
    } catch {
      sayOffline("Skillkeep did not answer. What you have typed is kept: send it again in a moment.");
    } finally {
      form.ariaBusy = null;
    }
  }
}

/** Puts a form back as the server gave it, so that it follows the library again. */
export function forget(form) {
  form.reset();
  delete form.dataset.typed;
  form.querySelector("[data-problem]")?.replaceChildren();
}

export function onLeave(event) {
  if (document.querySelector(`[data-guarded]${TYPED}`)) event.preventDefault();
}

async function send(form, body) {
  clearTimeout(timer);
  supersede();
  const response = await fetch(form.action, { method: "POST", body });
  const page = await parse(response);
  if (!response.redirected || !page.getElementById("main")) return refuse(form, page);

  const items = () => [...main.querySelectorAll("[data-item]")];
  const place = items().findIndex((item) => item.contains(document.activeElement));
  const isElsewhere = response.url !== location.href.split("#")[0];
  forget(form);
  for (const open of main.querySelectorAll("details[open]")) {
    if (open.contains(form) || form.contains(open)) open.open = false;
  }
  if (isElsewhere) {
    history.pushState(null, "", response.url);
    main.replaceChildren();
    scrollTo(0, 0);
  }
  show(page);
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) {
    const successor = !isElsewhere && place >= 0 && (items()[place] ?? items().at(-1));
    (successor || main).focus({ preventScroll: !successor });
  }
}

function refuse(form, page) {
  const problem = page.getElementById("problem");
  const slot = form.querySelector("[data-problem]");
  if (!problem) throw new Error("The answer is not the page's.");
  if (slot) {
    slot.replaceChildren(problem);
    form.dataset.typed = "";
    problem.scrollIntoView({ block: "nearest" });
  } else {
    const notice = document.getElementById("refusal").content.firstElementChild.cloneNode(true);
    notice.querySelector("p").append(...problem.querySelector(".callout > div").childNodes);
    tell(notice);
  }
}

async function filter(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  const failed = await reload();
  if (failed) refuse(form, failed);
}

async function check(form) {
  const sent = timer;
  const page = await parse(await fetch(form.dataset.check, { method: "POST", body: new URLSearchParams(new FormData(form)) }));
  if (sent !== timer || !page.getElementById("preview")) return;
  document.getElementById("findings")?.replaceChildren(...page.getElementById("findings").childNodes);
  document.querySelector("#preview .body")?.replaceChildren(...page.querySelector("#preview .body").childNodes);
}
