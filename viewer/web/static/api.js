// Requests to the server, which knows the rules. The routes are internal.

import { clearNotice, notify, Outage, Refusal } from "./notice.js";

const SLOW_MS = 5000;

/** A slow answer may still come, so only the user gives up on one, to ask again. */
async function request(route, options) {
  const attempt = new AbortController();
  const warn = () => notify(attempt, "The server has not answered yet.", () => attempt.abort());
  const timer = setInterval(warn, SLOW_MS);
  let response;
  let content;
  try {
    response = await fetch(`api/${route}`, { ...options, signal: attempt.signal });
    content = await response.text();
  } catch {
    if (attempt.signal.aborted) return request(route, options);
    throw new Outage("the server does not answer. Start `chancezero ui` again, and retry.");
  } finally {
    clearInterval(timer);
    clearNotice(attempt);
  }
  if (response.ok) return content;
  if (response.status >= 500) throw new Outage("the server failed. Its terminal says why.");
  throw new Refusal(content);
}

export async function get(route) {
  return JSON.parse(await request(route));
}

export function postForText(route, fields) {
  const headers = { "Content-Type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(fields) });
}

export async function post(route, fields) {
  return JSON.parse(await postForText(route, fields));
}

export async function upload(route, name, body) {
  return JSON.parse(
    await request(`${route}?${new URLSearchParams({ name })}`, { method: "POST", body }),
  );
}
