// The live face lip-syncs to dropped audio or the microphone, looks at the pointer and reacts to clicks.

import { apiUrl, request } from "./api.js";
import { desk } from "./desk.js";
import { animate, box, button, el, warning } from "./dom.js";
import { Microphone } from "./microphone.js";
import { unpack } from "./pack.js";
import { pose } from "./pose.js";
import { Speaker } from "./speaker.js";
import { Uploads } from "./uploads.js";
import { View } from "./view.js";

const STATES = ["idle", "noticing", "tracking", "losing", "returning"];
/** The eyes are this fraction of the canvas's height from its top. */
const EYE_LEVEL = 0.45;

/** Shows the attention state, and which behaviour controls each part of the face. */
function attentionView() {
  const states = STATES.map((name) => el("li", { className: "badge" }, name));
  const [target, owners] = [el("output"), el("dl", { className: "owners" })];
  let shown = "";
  const follow = (/** @type {Frame} */ frame) => {
    const current = JSON.stringify([frame.attention, frame.target, frame.owners]);
    if (current === shown) return;
    shown = current;
    states.forEach((state, index) => state.classList.toggle("running", STATES[index] === frame.attention));
    target.value = frame.target ? `on ${frame.target}` : "";
    const pair = (/** @type {[string, string]} */ [part, owner]) => box("", el("dt", {}, part.replace("_", " ")), el("dd", { className: owner }, owner));
    owners.replaceChildren(...Object.entries(frame.owners).map(pair));
  };
  return { element: box("card", el("h2", {}, "Attention ", target), el("ul", { className: "steps" }, ...states), owners), follow };
}

/** Returns a 3D position in front of the face, in the pointer's direction. @param {MouseEvent} event @param {View} view */
function pointerPosition(event, view) {
  const { left, top, width, height } = view.canvas.getBoundingClientRect();
  return [(event.clientX - left - width / 2) / height, (top + height * EYE_LEVEL - event.clientY) / height, 0.9];
}

/** A stream's sound is not on the server. @param {Frame} frame */
const filesIn = (frame) => frame.speech.filter(({ received }) => received === undefined);

/** `reopen` is called when the socket closes, as it does after a promotion. @param {string} creator @param {() => void} reopen @returns {Promise<Panel>} */
export async function operatePanel(creator, reopen) {
  /** @type {Face} */
  const face = unpack(await (await request(["faces", creator, "mesh"])).arrayBuffer());
  const [view, speaker, attention] = [new View(face, face.camera, `the face of ${creator}`), new Speaker(creator), attentionView()];
  const [messages, about, deskBox, activity] = [box(""), box(""), box(""), el("output", { className: "faint" })];
  const uploads = new Uploads(creator);
  const vertices = new Float32Array(face.positions.length);
  const socket = new WebSocket(`ws://${location.host}${apiUrl("faces", creator, "socket")}`);
  const send = (/** @type {object} */ command) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(command));
  const toggleMicrophone = () => {
    messages.replaceChildren();
    if (microphone.isOn) return microphone.stop();
    uploads.cancel();
    microphone.start().catch((error) => messages.replaceChildren(warning(error)));
  };
  const microphoneButton = button("Microphone", toggleMicrophone);
  const microphone = new Microphone(socket, () => (microphoneButton.textContent = microphone.isOn ? "Stop the microphone" : "Microphone"));
  let controls = /** @type {ReturnType<typeof desk> | undefined} */ (undefined);
  let latest = /** @type {Frame | undefined} */ (undefined);
  let revision = -1;

  const loadControls = async () => {
    /** @type {FaceFacts} */
    const info = await (await request(["faces", creator])).json();
    controls = desk(info, (command) => {
      messages.replaceChildren();
      send(command);
    });
    deskBox.replaceChildren(controls.element);
    about.replaceChildren(
      info.error ? warning(`The last good stack keeps running. ${info.error}`) : "",
      info.file
        ? el("p", { className: "faint" }, `${info.release ?? "Unreleased"}. Changes to ${info.file} show at once; `, el("code", {}, "alive face"), " writes it.")
        : el("p", { className: "faint" }, `${info.release ?? "The base model"}, with the default control stack.`),
    );
  };
  socket.onclose = () => setTimeout(reopen, 500);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "error") messages.replaceChildren(warning(message.error));
    microphone.follow(message);
    if (message.type !== "frame") return;
    latest = /** @type {Frame} */ (message);
    // Audio is updated here, because a hidden tab gets no animation frames.
    speaker.follow(filesIn(latest));
    if (revision !== (revision = latest.revision)) loadControls();
  };
  const stop = animate(() => {
    if (!latest) return;
    view.show(pose(face, latest, vertices), latest.tints);
    attention.follow(latest);
    controls?.follow(latest);
    const line = uploads.follow(filesIn(latest));
    if (microphone.isOn) activity.value = microphone.stream ? "Speak, and the face follows." : "Starting the microphone…";
    else if (latest.speech[0]?.received) activity.value = "Speaking a stream, whose sender plays the sound";
    else if (line?.isSilent) activity.value = "Playing a sound that has no speech";
    else if (line) activity.value = speaker.isPlaying() ? "Speaking" : "Speaking. Click the page to hear it";
    else activity.value = uploads.waiting.length ? "Listening…" : "Drop a sound on the face, point at it, or poke it.";
    latest = undefined;
  });

  const speak = (/** @type {FileList | null | undefined} */ files) => {
    if (!files?.length) return;
    speaker.context.resume();
    uploads.add([...files]);
  };
  const chooser = el("input", { type: "file", accept: "audio/*,video/*", multiple: true, hidden: true });
  chooser.onchange = () => {
    speak(chooser.files);
    chooser.value = "";
  };
  view.canvas.onpointermove = (event) => send({ type: "stimulus", name: "pointer", place: pointerPosition(event, view) });
  view.canvas.onclick = (event) => {
    send({ type: "stimulus", name: "tap", place: pointerPosition(event, view), urgent: true, seconds: 0.8 });
    send({ type: "react", kind: "poke" });
  };
  const hush = () => {
    uploads.cancel();
    send({ type: "hush" });
  };
  const reactions = ["Nod", "Shake"].map((name) => button(name, () => send({ type: "react", kind: name.toLowerCase() })));
  const buttons = box("row", button("Speak a sound…", () => chooser.click(), "primary"), chooser, microphoneButton, button("Hush", hush), ...reactions);
  const element = box("operate", box("stage", view.canvas, buttons, activity, uploads.element, messages, about), box("", attention.element, deskBox));
  element.onclick = () => speaker.context.resume();
  // The whole window takes drops, so that one which misses the face is spoken too.
  const onDrop = (/** @type {DragEvent} */ event) => speak(event.dataTransfer?.files);
  addEventListener("drop", onDrop);
  const close = () => {
    stop();
    removeEventListener("drop", onDrop);
    microphone.stop();
    socket.onclose = null;
    socket.close();
    speaker.context.close();
    view.close();
  };
  return { element, close };
}
