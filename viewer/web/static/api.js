// Requests to the server, which knows the rules. The routes are internal.

/** A failure whose message is written for the user. */
export class Refusal extends Error {}

async function request(route, options) {
  let response;
  let content;
  try {
    response = await fetch(`api/${route}`, options);
    content = await response.text();
  } catch {
    throw new Refusal("the server does not answer. Start `chancezero ui` again, and go on.");
  }
  if (response.ok) return content;
  if (response.status >= 500) throw new Refusal("the server failed. Its terminal says why.");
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
