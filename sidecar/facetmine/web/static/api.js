// Requests to the sidecar, which passes the visitor's own credentials on to the engine.

// Relative to this file, so that the sidecar can sit under a path of another server.
const ROOT = new URL("..", import.meta.url);

// Held by this page alone: it is in no storage, URL or copied request.
let authorization = null;

export class Failure extends Error {
  /** `status` is 0 if there was no reply. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function signIn(value) {
  authorization = value;
}

export const urlOf = (path) => new URL(path, ROOT).href;

/** An index expression as one segment of a path. */
export const segment = (index) => encodeURIComponent(index).replaceAll("%2C", ",");

function reasonIn(text) {
  try {
    const { error } = JSON.parse(text);
    return String(error.root_cause?.[0]?.reason ?? error.reason ?? error);
  } catch {
    return text.slice(0, 300); // A gateway's page, or the security plugin's bare "Unauthorized".
  }
}

/** The reply's JSON and headers, and the milliseconds it took. With a `body` it is a POST. */
export async function send(path, { body, signal } = {}) {
  const headers = { Accept: "application/json" };
  if (body) headers["Content-Type"] = "application/json";
  if (authorization) headers.Authorization = authorization;
  const started = performance.now();
  let reply, text;
  try {
    const method = body ? "POST" : "GET";
    reply = await fetch(urlOf(path), { method, headers, body: JSON.stringify(body), signal });
    text = await reply.text();
  } catch {
    throw new Failure(0, "Check that it is running, and that this machine can reach it.");
  }
  if (!reply.ok) throw new Failure(reply.status, reasonIn(text));
  return { json: JSON.parse(text), headers: reply.headers, elapsed: performance.now() - started };
}
