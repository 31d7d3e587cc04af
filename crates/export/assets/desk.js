// Shows the live face's sliders, clips and programs.

import { box, button, el, slider } from "./dom.js";

const STANDARD = "standard/vizij/";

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

/** `follow` updates the clip and program controls from a frame. @param {FaceFacts} facts @param {(command: object) => void} send */
export function desk({ keys, clips, programs }, send) {
  /** @type {Record<string, HTMLElement[]>} */
  const sections = { "Your own controls": [], Poses: [], "Standard controls": [], "Head and body": [], Muscles: [], Visemes: [] };
  const sliders = keys.flatMap((key) => {
    const [section, name] = sectionOf(key.path);
    if (!section) return [];
    const control = slider(name, [key.min, key.max], key.written, (value) => send({ type: "write", keys: { [key.path]: value } }));
    sections[section].push(control.element);
    return [{ key, input: control.input }];
  });
  const reset = () => {
    for (const { key, input } of sliders.filter((entry) => entry.input.valueAsNumber !== entry.key.default)) {
      input.valueAsNumber = key.default;
      send({ type: "write", keys: { [key.path]: key.default } });
    }
  };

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
    box("card", ...filled.map(([name, elements], index) => el("details", { open: index === 0 }, el("summary", {}, name), box("sliders", ...elements))), button("Reset the sliders", reset)),
  );
  const follow = (/** @type {Frame} */ frame) => {
    const clip = frame.clips[clipSelect.value];
    switches.forEach((input) => (input.checked = frame.programs.includes(input.name)));
    if (!clip) return;
    Object.assign(seek.input, { max: clip.duration, valueAsNumber: clip.seconds });
    seek.element.children[0].textContent = `${clip.state}, ${clip.seconds.toFixed(1)} s`;
    loop.checked = clip.loop;
  };
  return { element, follow };
}
