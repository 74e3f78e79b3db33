// Requests to the service. Paths are relative, so the page also works under a proxy's prefix.

import { element, on, reveal, sleep } from "./dom.js";

const TRIES = 4;
const LONGEST_PAUSE = 5000;

// A fault that may be over when the request is sent again.
export class Outage extends Error {}

let token = "";
let asking = null; // while the token's box is open: the promise of a token, and the function that keeps it

function askForToken() {
  if (asking) return;
  asking = {};
  asking.given = new Promise((resolve) => (asking.resolve = resolve));
  element("access").hidden = false;
  pointAtToken(token ? "The service did not accept that token." : "");
}

// Turns the user to the token's box, if it is open. Requests wait until it closes.
export function pointAtToken(reason) {
  if (!asking) return;
  element("token-error").textContent = reason;
  element("token").select();
  element("token").focus();
  reveal(element("access"));
}

on("access", "submit", () => {
  token = element("token").value.trim();
  element("access").hidden = true;
  element("token-error").textContent = "";
  element("language").elements.regex.focus();
  asking.resolve();
  asking = null;
});

async function once(path, options, read) {
  while (asking) await asking.given;
  const sent = token;
  const cutOff = (error) => {
    throw error.name === "AbortError" ? error : new Outage("The service cannot be reached.");
  };
  const headers = sent ? { Authorization: `Bearer ${sent}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(cutOff);
  if (response.ok) return read(response).catch(cutOff);
  if (response.status === 401) {
    if (sent === token) askForToken();
    return once(path, options, read);
  }
  const problem = await response.json().catch(() => ({}));
  const Kind = response.status >= 500 || response.status === 429 ? Outage : Error;
  // A proxy's refusal has no message.
  const tooLarge = response.status === 413 ? "The file or pattern is larger than this service takes." : null;
  throw new Kind(problem.error ?? tooLarge ?? `The service answered with status ${response.status}.`);
}

// Sends a request until it is answered, at most `tries` times. `onOutage` hears of each failure before that.
export async function call(path, { read = (response) => response.json(), tries = TRIES, onOutage, ...options } = {}) {
  for (let pause = 300; ; pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    try {
      const answer = await once(path, options, read);
      options.signal?.throwIfAborted();
      return answer;
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!(error instanceof Outage) || --tries === 0) throw error;
      onOutage?.();
    }
    await sleep(pause);
  }
}

export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;
