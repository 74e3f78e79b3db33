// The page shows one job at a time. Its address names that job, and the form and the result follow it.

import { listCatalog } from "./catalog.js";
import { element, on, reveal, sleep } from "./dom.js";
import { control, fillForm, formState, readForm } from "./form.js";
import { addressOf, addressedJob, cancel, explainWait, isUnfinished, listRecent, titleOf } from "./jobs.js";
import { attempt, isBusy } from "./messages.js";
import { showStages, showStatus, showTitle, statusOf } from "./progress.js";
import { dropQuestion, isPlain, settle } from "./question.js";
import { clearResult, showResult } from "./result.js";
import { call, jobPath, pointAtToken } from "./service.js";

const files = new Map(); // by job, the files that were uploaded from this page
const submissions = new Map(); // by state of the form, the promise of the latest job that it was sent as
let current = new AbortController(); // ends the requests for a job once another takes its place
let shown = null; // the state of the form that belongs to what is shown, and the job once it is known
let asked = null; // the state of the form whose pattern is being checked for another meaning

const run = (action) => attempt(action, element("error"), element("status"));

function clear(status) {
  current.abort();
  current = new AbortController();
  shown = null;
  clearResult();
  showTitle("");
  showStages();
  showStatus(status);
  markChanges();
  element("progress").hidden = !status;
  element("cancel-error").replaceChildren();
  return current.signal;
}

function markChanges() {
  const changed = Boolean(shown?.job) && shown.state !== formState();
  element("changed").hidden = !changed;
  element("downloads").disabled = changed;
  element("outcome").classList.toggle("outdated", changed);
  return changed;
}

function putFormBack() {
  // A job of an earlier release has no request, and the form must not pass for it.
  fillForm(shown.job.request ?? {}, files.get(shown.job.id));
  if (shown.job.request?.regex && !shown.job.request.syntax) settle(shown.job.request.regex);
  shown.state = formState();
  markChanges();
}

// Queues the form's request, unless the job that it was last sent as is unfinished.
async function send({ keys, file }, earlier) {
  const before = await earlier?.then(({ id }) => call(jobPath(id))).catch(() => null);
  if (before && isUnfinished(before)) return before;
  // A job must not be sent twice, so a request that fails is left to the user to repeat.
  const post = (path, body) => call(path, { method: "POST", body, tries: 1 });
  if (!file) return post("jobs", JSON.stringify(keys));
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it has changed, choose it again.`);
  });
  const job = await post(`uploads?${new URLSearchParams({ ...keys, file_name: file.name })}`, content);
  files.set(job.id, file);
  return job;
}

// Awaits a job. If there is none, only the error is left to show.
async function found(promised, signal, onRefusal) {
  try {
    return await promised;
  } catch (error) {
    if (!signal.aborted) {
      clear("");
      onRefusal?.();
    }
    throw error;
  }
}

async function submit() {
  const [state, request] = [formState(), readForm()];
  asked = state;
  try {
    if (!(await isPlain(request.keys, () => run(submit))) || asked !== state) return markChanges();
  } finally {
    if (asked === state) asked = null;
  }
  const signal = clear("Sending…");
  shown = { state };
  reveal(element("outcome"));
  submissions.set(state, send(request, submissions.get(state)));
  // A refusal takes the place of the job that the address names, and Back must return to that job.
  const leaveJob = () => addressedJob() && history.pushState(null, "", location.pathname + location.search);
  const job = await found(submissions.get(state), signal, leaveJob);
  if (!signal.aborted && addressedJob() !== job.id) history.pushState(null, "", addressOf(job));
  listRecent();
  signal.throwIfAborted();
  shown.job = job;
  await follow(job, signal);
}

async function resume() {
  const id = addressedJob();
  asked = null;
  dropQuestion();
  const signal = clear(id ? "Finding the job…" : "");
  listRecent();
  if (!id) return;
  const job = await found(poll(id, signal), signal);
  shown = { job };
  putFormBack();
  await follow(job, signal);
}

function poll(id, signal) {
  const onOutage = () => showStatus("The service does not answer; trying again…");
  return call(jobPath(id), { signal, tries: Infinity, onOutage });
}

async function follow(job, signal) {
  showTitle(titleOf(job), job.variant);
  markChanges();
  for (let pause = 60; isUnfinished(job); pause = Math.min(pause * 1.3, 1000)) {
    showStages(job);
    showStatus(job.status === "queued" ? await explainWait(job, signal) : statusOf(job));
    await sleep(pause);
    job = await poll(job.id, signal);
  }
  showStages(job);
  element("cancel-error").replaceChildren();
  listRecent();
  run(() => conclude(job, signal));
}

async function conclude(job, signal) {
  try {
    if (job.report) {
      showStatus("Drawing the report…");
      await showResult(job, signal);
    } else if (job.error) {
      throw new Error(job.error);
    }
  } finally {
    if (!signal.aborted) showStatus(statusOf(job));
  }
  if (!markChanges()) reveal(element("outcome"));
}

on("language", "submit", ({ submitter }) => {
  control("classify_only").checked = submitter === element("classify");
  const isUnderWay = [asked, shown?.state].includes(formState()) && isBusy("status");
  if (!isUnderWay) run(submit);
  pointAtToken("Enter the token first. The language is then compiled.");
});
// The page may scroll between the halves of a double click on Compile.
on("cancel", "click", ({ detail }) => detail > 1 || cancel(shown.job.id, element("cancel")));
on("restore", "click", putFormBack);
element("language").addEventListener("input", markChanges);
addEventListener("popstate", () => {
  if (!addressedJob()) fillForm();
  run(resume);
});
listCatalog();
run(resume);
