// Sends requests to the studio's server. Each one carries the token from the page's URL.

const query = new URLSearchParams(location.search);
let token = query.get("token") ?? "";
let login = /** @type {Promise<void> | undefined} */ (undefined);

/** The server answered, and refused the request. */
export class Refusal extends Error {
  /** @param {number} status @param {{error?: string, needs_anyway?: boolean}} reply */
  constructor(status, reply) {
    super(reply.error ?? `The studio refused the request, with status ${status}.`);
    this.status = status;
    this.needsAnyway = Boolean(reply.needs_anyway);
  }
}

/** The token goes in the URL, because an image or a WebSocket cannot send a header. @param {(string | number)[]} parts */
export function apiUrl(...parts) {
  return `/api/${parts.map(encodeURIComponent).join("/")}?token=${encodeURIComponent(token)}`;
}

/**
 * Sends a POST if there is a body, and throws the server's error message on failure.
 * @param {(string | number)[]} parts @param {Blob | object} [body] @param {AbortSignal} [signal]
 */
export async function request(parts, body, signal) {
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(apiUrl(...parts), { ...options, signal }).catch(() => {
    throw new Error("The studio does not answer. Start `alive studio` again, and open the address that it prints.");
  });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

/** The token takes the code's place in the address, so that the page can be reloaded. @param {string} code */
async function exchangeCode(code) {
  token = (await (await request(["login"], { code })).json()).token;
  history.replaceState(null, "", `?token=${encodeURIComponent(token)}${location.hash}`);
}

/** Gets the token, if the address holds a login code instead. A code works once, so all callers share one request. */
export async function logIn() {
  const code = query.get("code");
  if (code && !token) await (login ??= exchangeCode(code));
}

/** Runs `task` now, and again after each pause. Returns a function that stops it. @param {() => Promise<void>} task */
export function poll(task, milliseconds = 1000) {
  let isRunning = true;
  const next = async () => {
    if (!isRunning) return;
    if (!document.hidden) await task();
    setTimeout(next, milliseconds);
  };
  next();
  return () => (isRunning = false);
}
