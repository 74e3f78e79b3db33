// A finished job: its report, its downloads, and the words that are tried on its weights.

import { element, make, on, parsed, reveal } from "./dom.js";
import { titleOf } from "./jobs.js";
import { attempt, inPageTerms, offerAdvice, showProblem } from "./messages.js";
import { call, jobPath } from "./service.js";

const LOADERS = { verdict: "SequenceClassification", next: "CausalLM", state: "TokenClassification", labels: "TokenClassification" };

const ROUTES = { download: "model", "download-stock": "stock" }; // by the button's id

const downloading = new Set(); // the paths that have been asked for and have not answered
let shown = {}; // the job, and its report as a file
let trial = new AbortController();

const kindOf = (job) => job.report.model?.predict ?? "verdict";

export function clearResult() {
  shown = {};
  clearTrial();
  for (const id of ["summary", "sections", "download-error"]) element(id).replaceChildren();
  for (const id of ["trial", "downloads"]) element(id).hidden = true;
}

export async function showResult(job, signal) {
  shown = { job };
  const hasModel = Boolean(job.proof);
  markDownloads();
  element("run-hint").hidden = !job.request?.scratchpad;
  for (const part of element("downloads").querySelectorAll("[data-model]")) part.hidden = !hasModel;
  element("loader").textContent = `AutoModelFor${LOADERS[kindOf(job)]}`;
  element("save-report").disabled = true;
  try {
    const report = await call(`${jobPath(job.id)}/report`, { signal, read: asFile });
    const markup = await report.text();
    signal.throwIfAborted();
    shown.report = report;
    showReport(parsed(markup).querySelector("article"));
  } finally {
    // The model is there even if its report cannot be drawn.
    if (!signal.aborted) {
      element("downloads").hidden = false;
      element("trial").hidden = !hasModel;
    }
  }
}

// The answer comes first, then what can be done with it, then the rest of the report.
function showReport(article) {
  const top = article.cloneNode();
  top.append(article.querySelector("header"));
  top.querySelector(".notes")?.remove();
  offerAdvice(top, shown.job.report.remedy);
  element("summary").replaceChildren(top);
  element("sections").replaceChildren(article);
  element("save-report").disabled = false;
}

function clearTrial() {
  trial.abort();
  trial = new AbortController();
  for (const id of ["verdict", "trace", "word-error"]) element(id).replaceChildren();
}

// Returns a model's answer in a few words, and whether that is a yes, a no or neither.
function inShort({ accepted, outputs, summary }, kind) {
  if (kind === "verdict") return accepted ? ["accepted", "yes"] : ["rejected", "no"];
  if (!outputs) return ["outside the alphabet", "no"];
  if (kind === "state") return [`${summary} (${accepted ? "accepting" : "not accepting"})`, ""];
  return [summary, kind === "next" && outputs.at(-1).length === 0 ? "no" : ""];
}

async function tryWord() {
  clearTrial();
  const body = JSON.stringify({ word: element("word").value });
  const answer = await call(`${jobPath(shown.job.id)}/trace`, { method: "POST", body, signal: trial.signal });
  [element("verdict").textContent, element("verdict").dataset.tone] = inShort(answer, kindOf(shown.job));
  const note = () => [make("p", { textContent: `Note: ${inPageTerms(answer.note)}` })];
  element("trace").replaceChildren(...(answer.html ? parsed(answer.html).childNodes : note()));
  reveal(element("trial"));
}

async function asFile(response) {
  const [, name] = response.headers.get("Content-Disposition")?.match(/filename="(.+?)"/) ?? [];
  return new File([await response.blob()], name ?? "download", { type: response.headers.get("Content-Type") });
}

// A plain link could not carry the token.
function save(file) {
  const href = URL.createObjectURL(file);
  make("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const pathOf = (job, id) => `${jobPath(job.id)}/${ROUTES[id]}`;

function markDownloads() {
  for (const id in ROUTES) element(id).classList.toggle("busy", Boolean(shown.job) && downloading.has(pathOf(shown.job, id)));
}

// A download goes on when another job is shown. It arrives under its own job's name, and so does its error.
async function download(job, id) {
  const path = pathOf(job, id);
  if (downloading.has(path)) return;
  downloading.add(path);
  markDownloads();
  element("download-error").replaceChildren();
  try {
    save(await call(path, { read: asFile }));
  } catch (error) {
    const subject = job.id === shown.job?.id ? "" : `The download for ${titleOf(job)} failed: `;
    showProblem(element("download-error"), error, () => download(job, id), subject);
  } finally {
    downloading.delete(path);
    markDownloads();
  }
}

for (const id in ROUTES) on(id, "click", () => download(shown.job, id));
on("save-report", "click", () => save(shown.report));
on("words", "submit", () => attempt(tryWord, element("word-error"), element("run")));
element("word").addEventListener("input", clearTrial);
