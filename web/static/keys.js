// The keys. A control names its own in `data-key`, and the items of a list are marked `data-item`.

const FIELDS = "input:not([type=checkbox]), textarea, select";
let prefix = "";

export function onKey(event) {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Escape") return leave(target);
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) {
    const buttons = [...target.form.elements].filter((one) => one.type === "submit" && !one.closest("#problem"));
    event.preventDefault();
    return target.form.requestSubmit(buttons[0]);
  }
  if (key === "ArrowDown" && target.type === "search") return step(event, 1);
  if (event.ctrlKey || event.metaKey || event.altKey || key.length > 1 || target.matches(FIELDS)) return;

  const pressed = prefix + key;
  prefix = pressed === "g" ? "g " : "";
  if (pressed === "j" || pressed === "k") return step(event, pressed === "j" ? 1 : -1);
  // A key that is held down must not approve one proposal after another.
  const control = !event.repeat && controlFor(pressed, target);
  const item = control && control.closest("[data-item]");
  if (control) {
    event.preventDefault();
    // A key acts only on an item that is seen to be in focus. Any other is first shown.
    if (item && !(item.contains(target) && isOnScreen(item))) show(item);
    else if (control.matches(FIELDS)) control.focus();
    else control.click();
  } else if (pressed === "/") {
    event.preventDefault();
    location.assign("/skills#search");
  }
}

/**
 * The control of the item in focus, or else one that belongs to no item. The latest notice's comes before the screen's.
 * While no item is in focus, the last choice is that of the first item on the screen.
 */
function controlFor(key, focused) {
  const item = focused.closest("[data-item]");
  const controls = [...document.querySelectorAll("[data-key]")].filter((one) => one.dataset.key === key && one.checkVisibility());
  const control = controls.find((one) => item?.contains(one)) ?? controls.findLast((one) => !one.closest("[data-item]"));
  if (control || item) return control;
  return controls.find((one) => isOnScreen(one.closest("[data-item]"))) ?? controls[0];
}

function isOnScreen(item) {
  const { top, bottom } = item.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function step(event, by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.findIndex((item) => item.contains(event.target));
  const item = items[Math.min(Math.max(at + by, 0), items.length - 1)];
  event.preventDefault();
  if (item) show(item);
}

function show(item) {
  item.focus({ preventScroll: true });
  item.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

function leave(target) {
  const open = target.closest("details[open]") ?? document.querySelector(".menu[open]");
  if (open) {
    open.open = false;
    open.querySelector("summary").focus();
  } else if (target.matches(FIELDS) && target.type !== "search") {
    target.blur();
  } else if (!target.value) {
    target.blur();
    document.getElementById("notices").replaceChildren();
  }
}
