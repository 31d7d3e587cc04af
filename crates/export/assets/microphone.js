// Streams the browser's microphone to a live face.

/** If the face falls this far behind the voice, as after a hiccup, the stream starts afresh. */
const MAX_EXTRA_DELAY_SECONDS = 0.5;

export class Microphone {
  /** @type {{context: AudioContext, tracks: MediaStreamTrack[]} | undefined} */
  recorder;
  /** The stream's number and look-ahead, once the server has begun it. @type {{speech: number, lookahead_ms: number} | undefined} */
  stream;
  isOn = false;

  /** @param {WebSocket} socket @param {() => void} onChange */
  constructor(socket, onChange) {
    this.socket = socket;
    this.onChange = onChange;
  }

  async start() {
    this.isOn = true;
    this.onChange();
    const context = new AudioContext();
    try {
      await context.audioWorklet.addModule("/assets/microphone_worklet.js");
      const media = await navigator.mediaDevices.getUserMedia({ audio: true });
      const chunker = new AudioWorkletNode(context, "chunker", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
      chunker.port.onmessage = ({ data }) => this.stream && this.socket.send(data);
      context.createMediaStreamSource(media).connect(chunker);
      // It may have been turned off, or off and on, while the browser asked for permission.
      this.release();
      this.recorder = { context, tracks: media.getTracks() };
      if (this.isOn) this.begin();
      else this.release();
    } catch (cause) {
      context.close();
      this.stop();
      throw new Error(`The microphone cannot be used (${/** @type {Error} */ (cause).message}). Check that one is plugged in, and that this page may use it.`, { cause });
    }
  }

  stop() {
    if (this.recorder) this.socket.send(JSON.stringify({ type: "end" }));
    [this.isOn, this.stream] = [false, undefined];
    this.release();
    this.onChange();
  }

  release() {
    this.recorder?.tracks.forEach((track) => track.stop());
    this.recorder?.context.close();
    this.recorder = undefined;
  }

  /** Whatever else is queued is hushed, because a voice cannot wait its turn. */
  begin() {
    this.stream = undefined;
    this.socket.send(JSON.stringify({ type: "interrupt" }));
    this.socket.send(JSON.stringify({ type: "begin", id: "microphone", rate: this.recorder?.context.sampleRate }));
  }

  /** Takes every message from the socket. @param {any} message */
  follow(message) {
    const { stream } = this;
    if (message.id === "microphone" && message.type === "done" && this.recorder) this.stream = message;
    else if (message.id === "microphone" || (stream && message.speech === stream.speech)) this.stop();
    else if (stream && message.type === "frame") {
      const own = /** @type {Frame} */ (message).speech.find(({ id }) => id === stream.speech);
      if (own && (own.received ?? 0) - own.seconds > stream.lookahead_ms / 1000 + MAX_EXTRA_DELAY_SECONDS) this.begin();
    }
  }
}
