// Runs on the audio thread, and posts the microphone's sound as 16-bit samples, 20 ms at a time.

/* global AudioWorkletProcessor, registerProcessor, sampleRate */

class Chunker extends AudioWorkletProcessor {
  chunk = new Int16Array(Math.round(sampleRate / 50));
  filled = 0;

  /** @param {Float32Array[][]} inputs */
  process(inputs) {
    for (const sample of inputs[0][0] ?? []) {
      this.chunk[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled < this.chunk.length) continue;
      this.port.postMessage(this.chunk);
      this.filled = 0;
    }
    return true;
  }
}

registerProcessor("chunker", Chunker);
