// Jobs other than the one on the page: the recent ones, and those that keep a job waiting.

import { button, element, fill, make, on, sleep } from "./dom.js";
import { attempt } from "./messages.js";
import { call, jobPath } from "./service.js";

const RECENT = 6;
const OLDER = 24; // the fewest that a press of the button adds
const PAUSE = 2000;
const STATUS_NAMES = { queued: "waiting", inexpressible: "no model", invalid: "bad input", too_large: "too large" };

export const isUnfinished = ({ status }) => status === "queued" || status === "running";
export const titleOf = (job) => job.title ?? job.label ?? `job ${job.id}`;
export const addressOf = ({ id }) => `#${new URLSearchParams({ job: id })}`;
export const addressedJob = () => new URLSearchParams(location.hash.slice(1)).get("job");

export function cancel(id, pressed) {
  const send = async () => {
    await call(jobPath(id), { method: "DELETE" });
    listRecent();
  };
  return attempt(send, element("cancel-error"), pressed);
}

function statusName({ status, proof }) {
  if (status === "done" && proof !== "proved") return proof ? "not proved" : "classified";
  return STATUS_NAMES[status] ?? status;
}

function entry({ id, title, variant, status, proof, isShown }) {
  const item = make("li");
  const link = make("a", { href: addressOf({ id }), textContent: title, title, ariaCurrent: isShown ? "page" : null });
  item.append(link);
  if (variant) item.append(make("small", { className: "variant", textContent: variant }));
  item.append(make("small", { textContent: statusName({ status, proof }) }));
  if (isUnfinished({ status }) && !isShown) {
    const stop = button("Stop", () => cancel(id, stop));
    item.append(Object.assign(stop, { ariaLabel: `Stop ${title}${variant ? ` (${variant})` : ""}` }));
  }
  return item;
}

function show(list, jobs) {
  const facts = ({ id, variant, status, proof, ...job }) => {
    return { id, title: titleOf({ id, ...job }), variant, status, proof, isShown: id === addressedJob() };
  };
  fill(list, jobs.map(facts), entry);
}

// Shows the recent jobs and every one that runs, and keeps doing so while one is unfinished.
let wanted = RECENT;
let listing = new AbortController();
export async function listRecent() {
  listing.abort();
  const { signal } = (listing = new AbortController());
  try {
    for (;;) {
      const list = (query) => call(`jobs?${query}`, { signal, tries: Infinity });
      const [newest, running] = await Promise.all([list(`limit=${wanted + 1}`), list("status=running")]);
      const recent = newest.slice(0, wanted);
      const jobs = [...recent, ...running.filter(({ id }) => !recent.some((job) => job.id === id))];
      show(element("jobs"), jobs);
      element("more").hidden = newest.length <= wanted;
      element("recent").hidden = jobs.length === 0;
      if (!jobs.some(isUnfinished)) return;
      await sleep(PAUSE);
    }
  } catch {
    // The list is an aid. Whatever refuses it also refuses the job, whose error is shown.
  }
}

on("more", "click", () => {
  wanted += Math.max(OLDER, wanted);
  listRecent();
});

// Shows the jobs that the workers are busy with, and returns what a job waits for as a sentence.
export async function explainWait({ waiting }, signal) {
  const ask = (id) => call(jobPath(id), { signal, tries: 1 }).catch(() => ({ id, status: "running" }));
  const running = await Promise.all((waiting?.running ?? []).slice(0, RECENT).map(ask));
  signal.throwIfAborted();
  show(element("blockers"), running);
  if (waiting?.workers === 0) return "Waiting: no worker is running. Start one with synth worker.";
  const ahead = waiting?.ahead ? `, behind ${waiting.ahead} more in the queue` : "";
  return running.length ? `Waiting for a worker${ahead}. Running at the moment:` : `Waiting for a worker${ahead}…`;
}
