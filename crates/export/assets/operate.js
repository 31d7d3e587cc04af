// The live face: it speaks what is dropped on it, watches the pointer, and can be poked.

import { addressOf, ask } from "./api.js";
import { desk } from "./desk.js";
import { animate, box, button, el, warning } from "./dom.js";
import { unpack } from "./pack.js";
import { pose } from "./pose.js";
import { Speaker } from "./speaker.js";
import { View } from "./view.js";

const STATES = ["idle", "noticing", "tracking", "losing", "returning"];
/** As a share of the picture's height, from its top. */
const EYE_LEVEL = 0.45;
const MOST_SOUND_BYTES = 32 << 20;

/** Attention, and who owns each part. */
function mindView() {
  const states = STATES.map((name) => el("li", { className: "badge" }, name));
  const [target, owners] = [el("output"), el("dl", { className: "owners" })];
  let shown = "";
  const follow = (/** @type {Frame} */ frame) => {
    const now = JSON.stringify([frame.attention, frame.target, frame.owners]);
    if (now === shown) return;
    shown = now;
    states.forEach((state, number) => state.classList.toggle("running", STATES[number] === frame.attention));
    target.value = frame.target ? `on ${frame.target}` : "";
    const pair = (/** @type {[string, string]} */ [part, owner]) => box("", el("dt", {}, part.replace("_", " ")), el("dd", { className: owner }, owner));
    owners.replaceChildren(...Object.entries(frame.owners).map(pair));
  };
  return { element: box("card", el("h2", {}, "Attention ", target), el("ul", { className: "steps" }, ...states), owners), follow };
}

/** A place in front of the face, in the pointer's direction. @param {MouseEvent} event @param {View} view */
function placeOfPointer(event, view) {
  const { left, top, width, height } = view.canvas.getBoundingClientRect();
  return [(event.clientX - left - width / 2) / height, (top + height * EYE_LEVEL - event.clientY) / height, 0.9];
}

/** `reopen` is called when the face has gone, as after a promotion. @param {string} creator @param {() => void} reopen @returns {Promise<Panel>} */
export async function operatePanel(creator, reopen) {
  /** @type {Face} */
  const face = unpack(await (await ask(["faces", creator, "mesh"])).arrayBuffer());
  const [view, speaker, mind] = [new View(face, face.camera, `the face of ${creator}`), new Speaker(creator), mindView()];
  const [said, about, deskBox, activity] = [box(""), box(""), box(""), el("output", { className: "faint" })];
  const points = new Float32Array(face.positions.length);
  const socket = new WebSocket(`ws://${location.host}${addressOf("faces", creator, "socket")}`);
  const send = (/** @type {object} */ command) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(command));
  let controls = /** @type {ReturnType<typeof desk> | undefined} */ (undefined);
  let latest = /** @type {Frame | undefined} */ (undefined);
  let listeningTo = /** @type {File | undefined} */ (undefined);
  let revision = -1;

  const describe = async () => {
    /** @type {FaceFacts} */
    const facts = await (await ask(["faces", creator])).json();
    controls = desk(facts, (command) => {
      said.replaceChildren();
      send(command);
    });
    deskBox.replaceChildren(controls.element);
    about.replaceChildren(
      facts.error ? warning(`The last good stack keeps running. ${facts.error}`) : "",
      el("p", { className: "faint" }, `${facts.release ?? "Unreleased"}. Changes to ${facts.file} show at once; `, el("code", {}, "alive face"), " writes it."),
    );
  };
  socket.onclose = () => setTimeout(reopen, 500);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "error") said.replaceChildren(warning(message.error));
    if (message.type !== "frame") return;
    latest = /** @type {Frame} */ (message);
    // Not with the drawing, which a hidden tab does not do.
    speaker.follow(latest.speech);
    if (revision !== (revision = latest.revision)) describe();
  };
  const stop = animate(() => {
    if (!latest) return;
    view.show(pose(face, latest, points), latest.tints);
    mind.follow(latest);
    controls?.follow(latest);
    const speaking = speaker.isPlaying() ? "Speaking" : "Speaking. Click the page to hear it";
    activity.value = listeningTo ? "Listening…" : latest.speech.length ? speaking : "Drop a sound on the face, point at it, or poke it.";
    latest = undefined;
  });

  const speak = async (/** @type {File | undefined} */ file) => {
    if (!file) return;
    said.replaceChildren();
    speaker.context.resume();
    listeningTo = file;
    try {
      if (file.size > MOST_SOUND_BYTES) throw new Error(`${file.name} is over ${MOST_SOUND_BYTES >> 20} MiB. Cut it into parts.`);
      await ask(["faces", creator, "commands"], { type: "hush" });
      await ask(["faces", creator, "speech"], file);
    } catch (fault) {
      if (listeningTo === file) said.replaceChildren(warning(fault));
    }
    if (listeningTo === file) listeningTo = undefined;
  };
  const chooser = el("input", { type: "file", accept: "audio/*,video/*", hidden: true });
  chooser.onchange = () => speak(chooser.files?.[0]).then(() => (chooser.value = ""));
  view.canvas.onpointermove = (event) => send({ type: "stimulus", name: "pointer", place: placeOfPointer(event, view) });
  view.canvas.onclick = (event) => {
    send({ type: "stimulus", name: "tap", place: placeOfPointer(event, view), urgent: true, seconds: 0.8 });
    send({ type: "react", kind: "poke" });
  };
  const hush = () => {
    listeningTo = undefined;
    send({ type: "hush" });
  };
  const reactions = ["Nod", "Shake"].map((name) => button(name, () => send({ type: "react", kind: name.toLowerCase() })));
  const buttons = box("row", button("Speak a sound…", () => chooser.click(), "primary"), chooser, button("Hush", hush), ...reactions);
  const element = box("operate", box("stage", view.canvas, buttons, activity, said, about), box("", mind.element, deskBox));
  element.onclick = () => speaker.context.resume();
  element.ondragover = (event) => event.preventDefault();
  element.ondrop = (event) => {
    event.preventDefault();
    speak(event.dataTransfer?.files[0]);
  };
  const close = () => {
    stop();
    socket.onclose = null;
    socket.close();
    speaker.context.close();
    view.close();
  };
  return { element, close };
}
