// Plays the live face's audio in sync with its frames.

import { request } from "./api.js";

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
      if (speech.some((playing) => playing.id === id)) continue;
      line.source?.stop();
      this.lines.delete(id);
    }
    for (const { id, seconds } of speech) {
      const line = this.lines.get(id);
      if (!line) this.load(id);
      // Browsers block audio until the user has clicked on the page.
      else if (line.sound && !line.source && this.context.state === "running") {
        const offset = seconds + (this.context.outputLatency || 0);
        line.source = new AudioBufferSourceNode(this.context, { buffer: line.sound });
        line.source.connect(this.context.destination);
        line.source.start(this.context.currentTime + Math.max(-offset, 0), Math.max(offset, 0));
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
    // The request fails if the speech was stopped in the meantime.
    const response = await request(["faces", this.creator, "speech", id]).catch(() => undefined);
    line.sound = response && (await this.context.decodeAudioData(await response.arrayBuffer()));
  }
}
