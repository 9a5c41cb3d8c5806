// Requests to the server, which knows the rules. The routes are internal.

import { clearNotice, notify, Outage, Refusal } from "./notice.js";

const SLOW_MS = 5000;

/** Gives the answer's text. A slow one may still come, so only the user gives up, to ask again. */
export async function request(route, body) {
  const attempt = new AbortController();
  const warn = () => notify(attempt, "The server has not answered yet.", () => attempt.abort());
  const timer = setInterval(warn, SLOW_MS);
  const posted = body && { method: "POST", headers: { "Content-Type": "application/json" }, body };
  let response;
  let content;
  try {
    response = await fetch(`api/${route}`, { ...posted, signal: attempt.signal });
    content = await response.text();
  } catch {
    if (attempt.signal.aborted) return request(route, body);
    throw new Outage("the server does not answer. Start `chancezero ui` again, and retry.");
  } finally {
    clearInterval(timer);
    clearNotice(attempt);
  }
  if (response.ok) return content;
  if (response.status >= 500) throw new Outage("the server failed. Its terminal says why.");
  throw new Refusal(content);
}

export const ask = (route, question) => request(route, JSON.stringify(question)).then(JSON.parse);
