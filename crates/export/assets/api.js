// Sends requests to the studio's server. Each one carries the token from the page's URL.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** The token goes in the URL, because an image or a WebSocket cannot send a header. @param {(string | number)[]} parts */
export function apiUrl(...parts) {
  return `/api/${parts.map(encodeURIComponent).join("/")}?token=${encodeURIComponent(token)}`;
}

/** Sends a POST if there is a body, and throws the server's error message on failure. @param {(string | number)[]} parts @param {Blob | object} [body] */
export async function request(parts, body) {
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(apiUrl(...parts), options).catch(() => {
    throw new Error("The studio does not answer. Start `alive studio` again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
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
