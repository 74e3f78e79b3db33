// Asks what was meant by a pattern that is plainly something else, such as a catalog name or a formula.

import { button, element, make, reveal } from "./dom.js";
import { control, setControls } from "./form.js";
import { call } from "./service.js";

const settled = new Set(); // the texts that the user has said are Python patterns

export const settle = (regex) => settled.add(regex);

export function dropQuestion() {
  element("question").hidden = true;
}

function choice({ what, keys }, typed, submit) {
  const choose = () => {
    if (keys.regex === typed && (keys.syntax ?? "python") === "python") settle(typed);
    const source = ["regex", "name"].find((key) => key in keys) ?? "file";
    setControls({ ...keys, source });
    dropQuestion();
    // The page cannot open a file by its name, so the user has to choose it.
    if (source === "file") control("file").focus();
    else submit();
  };
  const item = make("li");
  const isRewritten = keys.regex !== undefined && keys.regex !== typed;
  item.append(button(isRewritten ? `${what}: ${keys.regex}` : what, choose));
  return item;
}

// Returns whether the keys of a request leave no doubt. If they do leave one, the answer calls `submit`.
export async function isPlain({ regex, syntax }, submit) {
  dropQuestion();
  if (syntax !== "python" || settled.has(regex)) return true;
  const meanings = await call("meanings", { method: "POST", body: JSON.stringify({ regex }) });
  if (meanings.length === 0) return true;
  if (control("regex").value !== regex) return false;
  element("meanings").replaceChildren(...meanings.map((meaning) => choice(meaning, regex, submit)));
  element("question").hidden = false;
  reveal(element("question"));
  element("question").focus({ preventScroll: true });
  return false;
}

element("language").addEventListener("input", dropQuestion);
