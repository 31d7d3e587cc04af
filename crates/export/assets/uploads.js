// Sends sounds to the live face in the order given, and shows the queue in which they wait to be spoken.

import { request } from "./api.js";
import { box, el, warning } from "./dom.js";

const MAX_AUDIO_BYTES = 32 << 20;

/** A dropped folder looks like a file until it is read. @param {File} file */
async function readSound(file) {
  if (file.size > MAX_AUDIO_BYTES) throw new Error(`the upload is over ${MAX_AUDIO_BYTES >> 20} MiB. Cut it into parts.`);
  const bytes = await file.arrayBuffer().catch(() => undefined);
  if (!bytes?.byteLength) throw new Error("the upload is not a sound file.");
  return new Blob([bytes]);
}

/** The server is not told the file's name, so it says "the upload". @param {unknown} error @param {string} name */
function withFileName(error, name) {
  const message = error instanceof Error ? error.message : String(error);
  return message.includes("the upload") ? message.split("the upload").join(name) : `${name}: ${message}`;
}

export class Uploads {
  /** @param {string} creator */
  constructor(creator) {
    this.creator = creator;
    /** These are the files that the server has not yet answered for. @type {File[]} */
    this.waiting = [];
    /** These are the sounds that the server has queued, by their ids. @type {Map<number, {name: string, isSilent?: boolean}>} */
    this.lines = new Map();
    this.lastUpload = Promise.resolve();
    this.cancelling = new AbortController();
    this.queue = el("ol", { className: "queue", ariaLabel: "queue" });
    this.messages = box("");
    this.element = box("", this.queue, this.messages);
    this.shown = "";
  }

  /** Each upload waits for the one before, or a small file would overtake a large one. @param {File[]} files */
  add(files) {
    const { signal } = this.cancelling;
    if (!this.waiting.length) this.messages.replaceChildren();
    this.waiting.push(...files);
    for (const file of files) this.lastUpload = this.lastUpload.then(() => this.upload(file, signal));
  }

  /** Forgets the files that the server has not yet queued. */
  cancel() {
    this.cancelling.abort();
    this.cancelling = new AbortController();
    this.waiting = [];
  }

  /** @param {File} file @param {AbortSignal} signal */
  async upload(file, signal) {
    try {
      /** @type {{speech: number, phrases: number}} */
      const { speech, phrases } = await (await request(["faces", this.creator, "speech"], await readSound(file), signal)).json();
      this.lines.set(speech, { name: file.name, isSilent: !phrases });
      if (!phrases) this.messages.append(warning(`There is no speech in ${file.name}, so the mouth stays still.`));
    } catch (error) {
      if (!signal.aborted) this.messages.append(warning(withFileName(error, file.name)));
    }
    if (!signal.aborted) this.waiting.shift();
  }

  /** Shows the queue, and returns the sound whose turn it is. @param {Frame["speech"]} speech */
  follow(speech) {
    // A frame can hold an upload's id before its reply arrives, so an id is a stranger's only when no reply is due.
    for (const { id } of speech) if (!this.waiting.length && !this.lines.has(id)) this.lines.set(id, { name: "a sound from elsewhere" });
    const queued = speech.flatMap(({ id }) => this.lines.get(id) ?? []);
    const items = [...queued.map(({ name }, index) => `${name} (${index ? "waiting" : "now"})`), ...this.waiting.map(({ name }) => `${name} (being prepared)`)];
    if (this.shown !== (this.shown = JSON.stringify(items))) this.queue.replaceChildren(...items.map((text) => el("li", {}, text)));
    return queued.at(0);
  }
}
