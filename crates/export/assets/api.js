// Asking the studio's server. Every request carries the token from the page's own address.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** For a picture or a socket, which cannot send a header. @param {(string | number)[]} parts */
export function addressOf(...parts) {
  return `/api/${parts.map(encodeURIComponent).join("/")}?token=${encodeURIComponent(token)}`;
}

/** With a body it posts. A refusal is thrown with its message. @param {(string | number)[]} parts @param {Blob | object} [body] */
export async function ask(parts, body) {
  const sent = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const answer = await fetch(addressOf(...parts), sent).catch(() => {
    throw new Error("The studio does not answer. Start `alive studio` again, and open the address that it prints.");
  });
  if (!answer.ok) throw new Error((await answer.json()).error);
  return answer;
}

/** Calls `work` now, and a while after each time that it ends. Returns what stops it. @param {() => Promise<void>} work */
export function repeat(work, milliseconds = 1000) {
  let isOn = true;
  const next = async () => {
    if (!isOn) return;
    if (!document.hidden) await work();
    setTimeout(next, milliseconds);
  };
  next();
  return () => (isOn = false);
}
