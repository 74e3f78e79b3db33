// The form: read as a request to the service, and filled in from a job's.

import { element } from "./dom.js";

const form = element("language");
const named = [...form.elements].filter(({ name }) => name && name !== "source" && name !== "file");

export const control = (name) => (name === "source" ? null : form.elements.namedItem(name));

// Returns the keys of POST /jobs that are set, and the file if one is the source.
export function readForm() {
  const keys = {};
  for (const field of named.filter((x) => !x.matches(":disabled"))) {
    if (field.type === "checkbox") {
      if (field.checked !== field.defaultChecked) keys[field.name] = field.checked;
    } else if (field.value !== "" || field.name === "regex") {
      keys[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
    }
  }
  return { keys, file: form.elements.source.value === "file" ? control("file").files[0] : undefined };
}

// Returns text that is equal for equal content of the form.
export function formState() {
  const { keys, file } = readForm();
  return JSON.stringify([keys, file?.name, file?.size, file?.lastModified]);
}

// Shows a job's request, or with none the defaults. `file` is its file, if this page still holds that.
export function fillForm(request, file) {
  form.reset();
  if (request) setControls({ ...request, source: ["regex", "name"].find((key) => key in request) ?? "file" });
  if (file) {
    const chosen = new DataTransfer();
    chosen.items.add(file);
    control("file").files = chosen.files;
  }
  const lost = request?.file_name && !file;
  element("earlier-file").textContent = lost ? `This job read ${request.file_name}; to compile it again, choose it.` : "";
  showChoices();
}

// Sets the controls that these keys of POST /jobs name, and the `source` if one is given. The others stay.
export function setControls(keys) {
  if (keys.source) form.elements.source.value = keys.source;
  if (keys.name) chooseEntry(keys.name);
  for (const field of named.filter(({ name }) => name in keys)) {
    field[field.type === "checkbox" ? "checked" : "value"] = asTyped(keys[field.name]);
  }
  showChoices();
}

function asTyped(value) {
  return Array.isArray(value) ? value.join(value.some((symbol) => [...symbol].length > 1) ? " " : "") : value;
}

// The catalog lists only some members of a family such as dyck-N, and may not have arrived yet.
export function chooseEntry(name) {
  const entries = control("name");
  if (![...entries.options].some(({ value }) => value === name)) entries.append(new Option(name));
  entries.value = name;
}

export function showChoices() {
  const source = form.elements.source.value;
  const chosen = source === "regex" ? [source, control("syntax").value] : [source];
  for (const part of form.querySelectorAll("[data-only]")) {
    part.hidden = part.disabled = !part.dataset.only.split(" ").some((word) => chosen.includes(word));
  }
  element("description").textContent = control("name").selectedOptions[0]?.title ?? "";
}

showChoices();
form.addEventListener("input", showChoices);
control("file").addEventListener("input", () => element("earlier-file").replaceChildren());
for (const hint of form.querySelectorAll(".options .hint")) {
  const field = hint.previousElementSibling.control;
  hint.id = `${field.name}-hint`;
  field.setAttribute("aria-describedby", hint.id);
}
