// Text from the user or from a job is only ever set as text. Markup comes from the report's renderer alone.

export const element = (id) => document.getElementById(id);
export const make = (name, properties) => Object.assign(document.createElement(name), properties);
export const parsed = (markup) => new DOMParser().parseFromString(markup, "text/html").body;
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function button(textContent, onclick) {
  return make("button", { type: "button", textContent, onclick });
}

// A screen reader speaks every change of a status, also one to the same text.
export function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Rebuilds a list only if its content differs, since that takes the focus and any click under way.
const contents = new WeakMap();
export function fill(list, content, build) {
  const key = JSON.stringify(content);
  if (contents.get(list) !== key) list.replaceChildren(...content.map(build));
  contents.set(list, key);
}

export function on(id, type, action) {
  element(id).addEventListener(type, (event) => {
    event.preventDefault();
    action(event);
  });
}

// Scrolls to something that has just appeared, unless its beginning is well in view. If that leaves the focus
// off screen, the focus follows.
export function reveal(target) {
  const { top, height } = target.getBoundingClientRect();
  if (top < 0 || top + Math.min(height, 240) > innerHeight) target.scrollIntoView();
  target.tabIndex = -1;
  const focused = document.activeElement.getBoundingClientRect();
  const isLost = document.activeElement === document.body || focused.top < 0 || focused.top >= innerHeight;
  if (isLost) target.focus({ preventScroll: true });
}
