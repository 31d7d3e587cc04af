// Playing the live face's speech in time with its frames.

import { ask } from "./api.js";

export class Speaker {
  /** @param {string} creator */
  constructor(creator) {
    this.creator = creator;
    this.context = new AudioContext();
    /** @type {Map<number, {sound?: AudioBuffer, source?: AudioBufferSourceNode}>} */
    this.lines = new Map();
  }

  /** @param {Frame["speech"]} speech */
  follow(speech) {
    for (const [id, line] of this.lines) {
      if (speech.some((own) => own.id === id)) continue;
      line.source?.stop();
      this.lines.delete(id);
    }
    for (const { id, seconds } of speech) {
      const line = this.lines.get(id);
      if (!line) this.load(id);
      // A browser keeps a page silent until it has been clicked on.
      else if (line.sound && !line.source && this.context.state === "running") {
        const into = seconds + (this.context.outputLatency || 0);
        line.source = new AudioBufferSourceNode(this.context, { buffer: line.sound });
        line.source.connect(this.context.destination);
        line.source.start(this.context.currentTime + Math.max(-into, 0), Math.max(into, 0));
      }
    }
  }

  isPlaying() {
    return [...this.lines.values()].some((line) => line.source);
  }

  /** @param {number} id */
  async load(id) {
    /** @type {{sound?: AudioBuffer}} */
    const line = {};
    this.lines.set(id, line);
    // It may have been hushed in the meantime.
    const answer = await ask(["faces", this.creator, "speech", id]).catch(() => undefined);
    line.sound = answer && (await this.context.decodeAudioData(await answer.arrayBuffer()));
  }
}
