// Streams a sound in chunks, as a speech service would deliver it, and plays it on the face's clock.

const RATE = 24000;
const form = document.forms[0];
const output = /** @type {HTMLOutputElement} */ (document.querySelector("output"));
const pen = /** @type {CanvasRenderingContext2D} */ (document.querySelector("canvas")?.getContext("2d"));
const audio = new AudioContext({ sampleRate: RATE });
let socket = /** @type {WebSocket | undefined} */ (undefined);

/** @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height */
function oval(colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, width, height, 0, 0, 2 * Math.PI);
  pen.fill();
}

/** Put your own avatar here: set each morph target to the weight of its name. @param {Record<string, number>} w */
function draw(w) {
  oval("gold", 150, 150, 140, 140);
  oval("black", 100 + 20 * (w.eyeLookInRight - w.eyeLookOutRight), 110, 12, 17 - 16 * w.eyeBlinkRight);
  oval("black", 200 + 20 * (w.eyeLookOutLeft - w.eyeLookInLeft), 110, 12, 17 - 16 * w.eyeBlinkLeft);
  oval("maroon", 150, 210, 50 + 40 * (w.mouthSmileLeft + w.mouthStretchLeft - w.mouthPucker), 2 + 90 * w.jawOpen);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  form.reset();
  audio.resume();
  const fields = new FormData(form);
  const studio = new URL(String(fields.get("address")));
  const buffer = await audio.decodeAudioData(await /** @type {File} */ (fields.get("sound")).arrayBuffer());
  const samples = Int16Array.from(buffer.getChannelData(0), (sample) => 32767 * Math.max(-1, Math.min(1, sample)));
  const player = new AudioBufferSourceNode(audio, { buffer });
  let [stream, isPlaying] = [0, false];

  const own = new WebSocket(`ws://${studio.host}/api/faces/${encodeURIComponent(String(fields.get("face")))}/socket${studio.search}&weights=arkit`);
  socket = own;
  own.onerror = () => (output.value = "No connection. Check the address, the face's name and --allow-origin.");
  own.onopen = () => {
    own.send(JSON.stringify({ type: "begin", id: "begin", rate: RATE }));
    for (let start = 0; start < samples.length; start += RATE / 5) own.send(samples.subarray(start, start + RATE / 5));
    own.send(JSON.stringify({ type: "end" }));
  };
  own.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "error") output.value = message.error;
    if (message.id === "begin") stream = message.speech;
    if (message.type === "finished") {
      player.disconnect();
      output.value = `${message.interrupted ? "Interrupted after" : "Spoke"} ${message.played.toFixed(2)} s.`;
    }
    if (message.type !== "frame") return;
    const position = message.speech.find((/** @type {{id: number}} */ speech) => speech.id === stream)?.seconds;
    if (own !== socket) return own.close();
    draw(message.weights);
    if (position === undefined || isPlaying) return;
    [isPlaying, output.value] = [true, "Speaking."];
    player.connect(audio.destination);
    player.start(audio.currentTime + Math.max(-position, 0), Math.max(position, 0));
  };
  own.onclose = () => player.disconnect();
};

form.onreset = (event) => {
  event.preventDefault();
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type: "interrupt" }));
};
