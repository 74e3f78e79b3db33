// Text from the user or from a job is only ever set as text. Markup comes from the report's renderer alone.

const element = (id) => document.getElementById(id);
const fields = element("language").elements;
const ENDINGS = {
  done: "Done.",
  inexpressible: "There is no model; the report says why.",
  invalid: "The input cannot be read.",
  too_large: "The job is past a limit.",
  failed: "The job failed.",
  cancelled: "Cancelled.",
};

class Unreachable extends Error {}

let token = "";
let tokenGiven = null; // while the token is being asked for, a promise that it will be
let current = new AbortController(); // ends the requests for a job once another takes its place
let trial = new AbortController();
let shown = {}; // the job on the page: its id, and the text of its report

function askForToken() {
  tokenGiven ??= new Promise((resolve) => {
    element("error").textContent = token ? "The service did not accept that token." : "";
    element("access").hidden = false;
    element("token").select();
    element("token").focus();
    element("access").onsubmit = (event) => {
      event.preventDefault();
      token = element("token").value.trim();
      tokenGiven = null;
      element("access").hidden = true;
      element("error").textContent = "";
      fields.regex.focus();
      resolve();
    };
  });
  return tokenGiven;
}

async function call(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Unreachable("The service cannot be reached.");
  });
  if (response.status === 401) {
    await askForToken();
    return call(path, options);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const Kind = response.status === 503 ? Unreachable : Error;
  throw new Kind(problem.error ?? `The service answered with status ${response.status}.`);
}

const json = async (path, options) => (await call(path, options)).json();

// Runs an action of the user's, and shows what went wrong with it.
async function attempt(action) {
  element("error").textContent = "";
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") element("error").textContent = error.message;
  }
}

function on(id, type, action) {
  element(id).addEventListener(type, (event) => {
    event.preventDefault();
    attempt(action);
  });
}

function clear() {
  current.abort();
  trial.abort();
  current = new AbortController();
  shown = {};
  for (const id of ["report", "trace", "notes", "verdict"]) element(id).replaceChildren();
  for (const id of ["progress", "trial", "download", "save-report"]) element(id).hidden = true;
  return current.signal;
}

async function submit() {
  const signal = clear();
  const source = fields.source.value;
  const given = { complement: fields.complement.checked, layer_norm: fields.layer_norm.checked };
  for (const name of ["alphabet", "attention", "dtype"]) {
    if (fields[name].value) given[name] = fields[name].value;
  }
  let path = "jobs", body, title;
  if (source === "file") {
    body = fields.file.files[0];
    title = body.name;
    path = `uploads?${new URLSearchParams({ ...given, file_name: title })}`;
    body = await body.arrayBuffer().catch(() => {
      throw new Error(`${title} cannot be read. If it has changed, choose it again.`);
    });
  } else {
    title = source === "pattern" ? fields.regex.value : fields.entry.value;
    const language = source === "pattern" ? { regex: title, syntax: fields.syntax.value } : { name: title };
    body = JSON.stringify({ ...given, ...language });
  }
  title = `${given.complement ? "complement of " : ""}${title}`.slice(0, 300);
  const job = await json(path, { method: "POST", body, signal });
  history.pushState(null, "", `#${new URLSearchParams({ job: job.id, title })}`);
  await follow(job, title, signal);
}

// The address names the job, so that reloading the page or going back finds it again.
async function resume() {
  const signal = clear();
  const place = new URLSearchParams(location.hash.slice(1));
  if (!place.has("job")) return;
  const job = await json(`jobs/${encodeURIComponent(place.get("job"))}`, { signal });
  await follow(job, place.get("title") ?? "", signal);
}

async function follow(job, title, signal) {
  shown = { id: job.id };
  for (let pause = 60; showState(job); pause = Math.min(pause * 1.3, 1000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    job = await json(`jobs/${job.id}`, { signal }).catch((error) => {
      if (!(error instanceof Unreachable)) throw error;
      return { ...job, outage: true };
    });
  }
  if (!job.report) {
    if (job.error) throw new Error(job.error);
    return;
  }
  element("status").textContent = "Drawing the report…";
  element("download").hidden = job.status !== "done";
  try {
    shown.report = await (await call(`jobs/${job.id}/report?${new URLSearchParams({ title })}`, { signal })).text();
  } finally {
    if (!signal.aborted) element("status").textContent = ENDINGS[job.status];
  }
  element("report").replaceChildren(parsed(shown.report).querySelector("article"));
  element("save-report").hidden = false;
  element("trial").hidden = job.status !== "done";
}

const parsed = (markup) => new DOMParser().parseFromString(markup, "text/html").body;

// Returns whether the job is unfinished.
function showState(job) {
  const unfinished = !(job.status in ENDINGS);
  const stages = [...element("stages").children];
  const at = job.status === "done" ? stages.length : stages.findIndex((x) => x.dataset.stage === job.stage);
  stages.forEach((stage, index) => {
    stage.dataset.state = index < at ? "done" : index > at ? "waiting" : unfinished ? "running" : "stopped";
    stage.ariaCurrent = stage.dataset.state === "running" ? "step" : null;
  });
  const running = job.stage ? `Running: ${job.stage}…` : "Waiting for a worker…";
  const status = job.outage ? "The service does not answer; trying again…" : (ENDINGS[job.status] ?? running);
  // A screen reader speaks every change of the status, also one to the same text.
  if (element("status").textContent !== status) element("status").textContent = status;
  element("notes").replaceChildren(...(job.notes ?? []).map((note) => withText("li", `Note: ${note}`)));
  element("progress").hidden = false;
  element("cancel").hidden = !unfinished;
  return unfinished;
}

const withText = (name, textContent) => Object.assign(document.createElement(name), { textContent });

async function tryWord() {
  trial.abort();
  trial = new AbortController();
  element("verdict").textContent = "";
  element("trace").replaceChildren();
  const body = JSON.stringify({ word: element("word").value });
  const answer = await json(`jobs/${shown.id}/trace`, { method: "POST", body, signal: trial.signal });
  element("verdict").dataset.accepted = answer.accepted;
  element("verdict").textContent = answer.accepted ? "accepted" : "rejected";
  const trace = answer.html ? parsed(answer.html).childNodes : [withText("p", `Note: ${answer.note}`)];
  element("trace").replaceChildren(...trace);
}

// A plain link could not carry the token.
function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function listCatalog() {
  const groups = new Map();
  for (const entry of await json("catalog")) {
    const label = entry.weakest_profile ? `${entry.weakest_profile} attention` : "not star-free";
    if (!groups.has(label)) groups.set(label, Object.assign(document.createElement("optgroup"), { label }));
    groups.get(label).append(Object.assign(new Option(entry.name), { title: entry.description }));
  }
  fields.entry.replaceChildren(...groups.values());
  showChoice();
}

function showChoice() {
  for (const panel of document.querySelectorAll("[data-source]")) {
    panel.hidden = panel.disabled = panel.dataset.source !== fields.source.value;
  }
  element("description").textContent = fields.entry.selectedOptions[0]?.title ?? "";
}

element("language").addEventListener("change", showChoice);
element("word").addEventListener("input", () => element("verdict").replaceChildren());
on("language", "submit", submit);
on("words", "submit", tryWord);
on("cancel", "click", () => call(`jobs/${shown.id}`, { method: "DELETE" }));
on("save-report", "click", () => save(new Blob([shown.report], { type: "text/html" }), `report-${shown.id}.html`));
on("download", "click", async () => {
  const { id } = shown;
  save(await (await call(`jobs/${id}/model`)).blob(), `model-${id}.zip`);
});
addEventListener("popstate", () => attempt(resume));
showChoice();
attempt(() => Promise.all([listCatalog(), resume()]));
