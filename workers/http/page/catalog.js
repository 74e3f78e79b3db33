// The catalog's entries, as choices that say what they are.

import { element, make } from "./dom.js";
import { chooseEntry, control, showChoices } from "./form.js";
import { attempt } from "./messages.js";
import { call } from "./service.js";

const LONGEST_CHOICE = 90;

function choice({ name, description, regex }) {
  const text = `${name} – ${description}`;
  const option = new Option(text.length > LONGEST_CHOICE ? `${text.slice(0, LONGEST_CHOICE)}…` : text, name);
  return Object.assign(option, { title: regex ? `${description} Its pattern is ${regex}` : description });
}

async function list() {
  const groups = new Map();
  for (const entry of await call("catalog")) {
    const label = entry.weakest_profile ? `needs ${entry.weakest_profile} attention` : "needs a period or a scratchpad";
    if (!groups.has(label)) groups.set(label, make("optgroup", { label }));
    groups.get(label).append(choice(entry));
  }
  const chosen = control("name").value;
  control("name").replaceChildren(...groups.values());
  if (chosen) chooseEntry(chosen);
  showChoices();
}

export const listCatalog = () => attempt(list, element("catalog-error"), element("description"));
