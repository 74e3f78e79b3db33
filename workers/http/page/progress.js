// How far the job on the page is.

import { element, fill, make, say } from "./dom.js";
import { isUnfinished } from "./jobs.js";
import { inPageTerms } from "./messages.js";

const ENDINGS = {
  invalid: "The input cannot be read.",
  too_large: "The job is past a limit.",
  failed: "The job failed.",
  cancelled: "Cancelled.",
};

export const showStatus = (text) => say(element("status"), text);

// Returns the state of a job that is not waiting, as a sentence.
export function statusOf(job) {
  if (job.status === "running") return `Running: ${job.stage}${job.detail ? ` (${job.detail})` : ""}…`;
  if (job.status === "done") return { proved: "Done.", unknown: "Done, but the model is not proved." }[job.proof] ?? "Classified.";
  if (job.status !== "inexpressible") return ENDINGS[job.status];
  const enough = job.report.remedy?.attention ?? job.report.weakest_profile;
  return enough ? "That attention is too weak." : "Answered: no such transformer exists.";
}

export function showTitle(title, variant = "") {
  element("variant").textContent = variant;
  element("title").textContent = title;
  document.title = title ? `${title}${variant && ` (${variant})`} – nope-synth` : "nope-synth";
}

// With no job, every stage is still to come.
export function showStages(job = {}) {
  const stages = [...element("stages").children];
  const at = job.status === "done" ? stages.length : stages.findIndex((x) => x.dataset.stage === job.stage);
  // That there is no model is an answer of the analysis, and no fault.
  const present = { running: "running", inexpressible: "done", cancelled: "waiting" }[job.status] ?? "stopped";
  stages.forEach((stage, index) => {
    stage.hidden = index > 0 && Boolean(job.request?.classify_only);
    stage.dataset.state = index < at ? "done" : index > at ? "waiting" : present;
    stage.ariaCurrent = stage.dataset.state === "running" ? "step" : null;
  });
  const notes = new Set([...(job.notes ?? []), ...(job.report?.notes ?? [])]);
  fill(element("notes"), [...notes], (note) => make("li", { textContent: `Note: ${inPageTerms(note)}` }));
  element("cancel").hidden = !isUnfinished(job);
  element("blockers").hidden = job.status !== "queued";
}
