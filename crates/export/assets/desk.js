// The live face's sliders, clips and programs.

import { box, button, el, slider } from "./dom.js";

const STANDARD = "standard/vizij/";

/** The section that a key's slider is in, if it has one, and its name there. @param {string} path */
function placeOf(path) {
  const pose = /^poses\/(.+)\/weight$/.exec(path)?.[1];
  if (pose) return pose.startsWith("viseme_") ? ["Visemes", pose.slice("viseme_".length)] : ["Poses", pose];
  if (path.startsWith(`${STANDARD}face/`)) return ["Muscles", path.slice(`${STANDARD}face/`.length)];
  if (/^standard\/vizij\/(expression|viseme|mouth)\/|eye_spacing/.test(path)) return [];
  if (path.startsWith(STANDARD)) return ["Standard controls", path.slice(STANDARD.length)];
  if (/^(head|body)\//.test(path)) return ["Head and body", path];
  return /^(propsrig|speech|life|arkit|eyes)\//.test(path) ? [] : ["Your own controls", path];
}

/** `follow` shows a frame's clips and programs. @param {FaceFacts} facts @param {(command: object) => void} send */
export function desk({ keys, clips, programs }, send) {
  /** @type {Record<string, HTMLElement[]>} */
  const sections = { "Your own controls": [], Poses: [], "Standard controls": [], "Head and body": [], Muscles: [], Visemes: [] };
  const sliders = keys.flatMap((key) => {
    const [section, name] = placeOf(key.path);
    if (!section) return [];
    const own = slider(name, [key.min, key.max], key.written, (value) => send({ type: "write", keys: { [key.path]: value } }));
    sections[section].push(own.element);
    return [{ key, input: own.input }];
  });
  const reset = () => {
    for (const { key, input } of sliders.filter((own) => own.input.valueAsNumber !== own.key.default)) {
      input.valueAsNumber = key.default;
      send({ type: "write", keys: { [key.path]: key.default } });
    }
  };

  const which = el("select", { ariaLabel: "clip" }, ...clips.map((name) => new Option(name, name)));
  const toClip = (/** @type {object} */ more) => send({ type: "clip", name: which.value, ...more });
  const loop = el("input", { type: "checkbox", onchange: () => toClip({ loop: loop.checked }) });
  const seek = slider("stopped", [0, 1], 0, (seconds) => toClip({ seek: seconds }));
  const actions = ["Play", "Pause", "Stop"].map((name) => button(name, () => toClip({ action: name.toLowerCase() })));
  const switches = programs.map((name) => {
    const input = el("input", { type: "checkbox", name, onchange: () => send({ type: "program", name, action: input.checked ? "start" : "halt" }) });
    return input;
  });

  const filled = Object.entries(sections).filter(([, all]) => all.length);
  const element = box(
    "desk",
    box(
      "card",
      el("h2", {}, "Clips and programs"),
      box("row", which, ...actions, el("label", {}, loop, " loop")),
      seek.element,
      box("row", ...switches.map((input) => el("label", {}, input, ` ${input.name}`))),
    ),
    box("card", ...filled.map(([name, all], number) => el("details", { open: number === 0 }, el("summary", {}, name), box("sliders", ...all))), button("Reset the sliders", reset)),
  );
  const follow = (/** @type {Frame} */ frame) => {
    const clip = frame.clips[which.value];
    switches.forEach((input) => (input.checked = frame.programs.includes(input.name)));
    if (!clip) return;
    Object.assign(seek.input, { max: clip.duration, valueAsNumber: clip.seconds });
    seek.element.children[0].textContent = `${clip.state}, ${clip.seconds.toFixed(1)} s`;
    loop.checked = clip.loop;
  };
  return { element, follow };
}
