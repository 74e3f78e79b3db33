// What goes wrong, and what the service notes, in the terms of the page.

import { button, element, reveal } from "./dom.js";
import { control, setControls } from "./form.js";
import { Outage } from "./service.js";

const OPTION = /(?<![\w-])--([a-z]+(?:-[a-z]+)*)(?: (\w[\w+-]*))?/g;

// Returns the control for an option of the command line: its key and value, and a label that tells both.
// `takesNext` says that the word after the option is that value.
function setting(option, next) {
  const isOff = option.startsWith("no-");
  const field = control(option.replace(/^no-/, "").replaceAll("-", "_"));
  if (!field) return null;
  const key = field.name;
  const name = field.ariaLabel ?? field.labels[0].querySelector("span").textContent;
  if (field.type === "checkbox") return { key, value: !isOff, label: isOff ? `${name}: off` : name };
  const choice = [...(field.options ?? [])].find(({ value }) => value === next);
  const shown = choice?.text ?? (field.type === "number" && /^\d+$/.test(next) ? next : null);
  return { key, value: next, takesNext: Boolean(shown), label: shown ? `${name}: ${shown}` : name };
}

// The service words its messages for the command line. The page has controls, and cannot raise a limit.
export function inPageTerms(message) {
  return message
    .replace(/raise it with --max-[a-z-]+/g, "only whoever starts the service can raise it, with an option of synth serve")
    .replace(/ \(--max-[a-z-]+\)/g, "")
    .replace(/--max-[a-z-]+/g, "the service's limit")
    .replace(OPTION, (whole, option, next) => {
      const found = setting(option, next);
      return found ? `“${found.label}”${next && !found.takesNext ? ` ${next}` : ""}` : whole;
    });
}

// Turns each set of options that a report advises into a button that compiles with them. `remedy` has all the
// keys that the compiler would change, such as an attention that is too weak for the advised period.
export function offerAdvice(report, remedy) {
  for (const code of report.querySelectorAll(".advice code")) {
    const settings = [...code.textContent.matchAll(OPTION)].map(([, option, next]) => setting(option, next));
    if (!code.textContent.startsWith("--") || settings.includes(null)) continue;
    const follow = () => {
      if (remedy && settings.some(({ key }) => key in remedy)) setControls(remedy);
      setControls(Object.fromEntries(settings.map(({ key, value }) => [key, value])));
      element("language").requestSubmit();
    };
    code.replaceWith(button(settings.map(({ label }) => label).join(", "), follow));
  }
}

export const isBusy = (id) => element(id).classList.contains("busy");

// Puts an error into the paragraph `problem`, with a button that calls `again` if the fault may pass.
export function showProblem(problem, error, again, subject = "") {
  problem.replaceChildren(subject + inPageTerms(error.message));
  if (error instanceof Outage) problem.append(" ", button("Try again", again));
  if (problem.offsetParent) reveal(problem);
}

// Runs an action, with a sign of work on `busy`. The paragraph `problem` holds the fault of its latest run only.
const latest = new WeakMap();
export async function attempt(action, problem, busy) {
  const run = {};
  for (const target of [problem, busy]) latest.set(target, run);
  problem.replaceChildren();
  busy.classList.add("busy");
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError" || latest.get(problem) !== run) return;
    showProblem(problem, error, () => attempt(action, problem, busy));
  } finally {
    if (latest.get(busy) === run) busy.classList.remove("busy");
  }
}
