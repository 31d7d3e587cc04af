// Shows the live face's sliders, clips and programs.

import { box, button, el, slider } from "./dom.js";

const STANDARD = "standard/vizij/";
/** A slider ignores frames for this long after it is moved, as those may be older than the move. */
const HOLD_MILLISECONDS = 500;

/** Returns the section and label of a key's slider, or nothing if it has no slider. @param {string} path */
function sectionOf(path) {
  const pose = /^poses\/(.+)\/weight$/.exec(path)?.[1];
  if (pose) return pose.startsWith("viseme_") ? ["Visemes", pose.slice("viseme_".length)] : ["Poses", pose];
  if (path.startsWith(`${STANDARD}face/`)) return ["Muscles", path.slice(`${STANDARD}face/`.length)];
  if (/^standard\/vizij\/(expression|viseme|mouth)\/|eye_spacing/.test(path)) return [];
  if (path.startsWith(STANDARD)) return ["Standard controls", path.slice(STANDARD.length)];
  if (/^(head|body)\//.test(path)) return ["Head and body", path];
  return /^(propsrig|speech|life|arkit|eyes)\//.test(path) ? [] : ["Your own controls", path];
}

/** `follow` moves the slider to the value that the server holds. @param {string} name @param {FaceKey} key @param {(command: object) => void} send */
function keySlider(name, key, send) {
  let heldUntil = 0;
  const { element, input } = slider(name, [key.min, key.max], key.written, (value) => {
    heldUntil = performance.now() + HOLD_MILLISECONDS;
    send({ type: "write", keys: { [key.path]: value } });
  });
  if (key.moves_nothing) {
    element.title = "This slider reaches none of the controls that the rig has.";
    element.children[0].append(el("small", {}, " moves nothing"));
  }
  const follow = (/** @type {Frame} */ frame) => {
    const value = frame.written[key.path] ?? key.default;
    if (input.valueAsNumber !== value && performance.now() > heldUntil && !input.matches(":active")) input.valueAsNumber = value;
  };
  return { element, follow };
}

/** `follow` updates the controls from a frame. @param {FaceFacts} facts @param {(command: object) => void} send */
export function desk({ keys, clips, programs }, send) {
  /** @type {Record<string, HTMLElement[]>} */
  const sections = { "Your own controls": [], Poses: [], "Standard controls": [], "Head and body": [], Muscles: [], Visemes: [] };
  const sliders = keys.flatMap((key) => {
    const [section, name] = sectionOf(key.path);
    if (!section) return [];
    const control = keySlider(name, key, send);
    sections[section].push(control.element);
    return [control];
  });

  const clipSelect = el("select", { ariaLabel: "clip" }, ...clips.map((name) => new Option(name, name)));
  const sendToClip = (/** @type {object} */ fields) => send({ type: "clip", name: clipSelect.value, ...fields });
  const loop = el("input", { type: "checkbox", onchange: () => sendToClip({ loop: loop.checked }) });
  const seek = slider("stopped", [0, 1], 0, (seconds) => sendToClip({ seek: seconds }));
  const actions = ["Play", "Pause", "Stop"].map((name) => button(name, () => sendToClip({ action: name.toLowerCase() })));
  const switches = programs.map((name) => {
    const input = el("input", { type: "checkbox", name, onchange: () => send({ type: "program", name, action: input.checked ? "start" : "halt" }) });
    return input;
  });

  const filled = Object.entries(sections).filter(([, elements]) => elements.length);
  const element = box(
    "desk",
    box(
      "card",
      el("h2", {}, "Clips and programs"),
      box("row", clipSelect, ...actions, el("label", {}, loop, " loop")),
      seek.element,
      box("row", ...switches.map((input) => el("label", {}, input, ` ${input.name}`))),
    ),
    box("card", ...filled.map(([name, elements], index) => el("details", { open: index === 0 }, el("summary", {}, name), box("sliders", ...elements))), button("Reset the face", () => send({ type: "reset" }))),
  );
  const follow = (/** @type {Frame} */ frame) => {
    const clip = frame.clips[clipSelect.value];
    sliders.forEach((control) => control.follow(frame));
    switches.forEach((input) => (input.checked = frame.programs.includes(input.name)));
    if (!clip) return;
    Object.assign(seek.input, { max: clip.duration, valueAsNumber: clip.seconds });
    seek.element.children[0].textContent = `${clip.state}, ${clip.seconds.toFixed(1)} s`;
    loop.checked = clip.loop;
  };
  return { element, follow };
}
