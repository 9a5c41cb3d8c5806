// The one place where a failure is shown. Each stays until its owner clears it, or the user does.

import { button, byId, fill, html, iconButton } from "./dom.js";

/** A failure whose message is written for the user. */
export class Refusal extends Error {}

/** One that may pass, so that asking again can help. */
export class Outage extends Refusal {}

const problems = new Map(); // by owner

function draw() {
  const all = [...problems.values()];
  const retry = () => {
    clearNotices();
    for (const each of all) each.retry?.();
  };
  const text = html("p", [...new Set(all.map(({ message }) => message))].join("\n"));
  const again = all.some((each) => each.retry) && button("Retry", retry, "R");
  const dismiss = iconButton("close", "Dismiss", clearNotices, "Escape");
  fill(byId("notice"), all.length > 0 && [text, again, dismiss]);
}

export function notify(owner, message, retry = null) {
  problems.set(owner, { message, retry });
  draw();
}

export function clearNotice(owner) {
  if (problems.delete(owner)) draw();
}

export function clearNotices() {
  problems.clear();
  draw();
}

/** Anything but a refusal is a bug, and goes on to the console. */
export function report(owner, error, retry) {
  if (!(error instanceof Refusal)) throw error;
  notify(owner, `error: ${error.message}`, error instanceof Outage ? retry : null);
}
