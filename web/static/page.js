// Joins the page's behaviour to its events.

import { forget, onInput, onLeave, onSubmit } from "./forms.js";
import { onKey } from "./keys.js";
import { keepFresh } from "./screen.js";

const boxes = () => [...document.querySelectorAll("input[form=batch][type=checkbox]")];
const addressOf = () => location.pathname + location.search;
let address = addressOf();

function countSelected() {
  const count = document.querySelector("[data-selected]");
  if (count) count.textContent = `${boxes().filter((box) => box.checked).length} selected`;
}

function onClick({ target }) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  target.closest("[data-dismiss]")?.parentElement.remove();
  if (target.closest("[data-discard]")) forget(target.closest("form"));
  if (target.closest("[data-select-all]")) {
    const all = boxes().every((box) => box.checked);
    for (const box of boxes()) box.checked = !all;
  }
  countSelected();
}

function onToggle({ target }) {
  if (!target.matches("details")) return;
  if (target.open) target.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  else target.closest(".outdated")?.remove();
}

addEventListener("input", onInput);
addEventListener("submit", onSubmit);
addEventListener("beforeunload", onLeave);
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("toggle", onToggle, true);
addEventListener("shown", () => {
  address = addressOf();
  countSelected();
});
addEventListener("popstate", () => address === addressOf() || location.reload());

keepFresh();
