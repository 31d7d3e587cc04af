// Plays a performance in a single-file page, with the audio as the clock.

import { animate, el, warning } from "./dom.js";
import { embeddedPack } from "./pack.js";
import { pose } from "./pose.js";
import { View, turnTogether } from "./view.js";

const { face, fps, frames, rows, sound } = /** @type {PackedPerformance} */ (embeddedPack());
const vertices = new Float32Array(face.positions.length);

/** Interpolates between two frames, so that playback is smooth at any refresh rate. @param {number} seconds @returns {Moment} */
function sampleAt(seconds) {
  const position = Math.min(seconds * fps, frames - 1);
  const interpolate = (/** @type {Float32Array} */ values) => {
    const [from, to] = [Math.floor(position), Math.ceil(position)].map((frame) => (frame * values.length) / frames);
    return values.slice(from, from + values.length / frames).map((value, n) => value + (values[to + n] - value) * (position % 1));
  };
  return { controls: interpolate(rows.controls), head: interpolate(rows.head), body: interpolate(rows.body), tints: interpolate(rows.tints) };
}

try {
  const view = new View(face, face.camera, "a speaking face");
  const audio = el("audio", { controls: true, src: URL.createObjectURL(new Blob([sound], { type: "audio/wav" })) });
  let shown = -1;
  turnTogether([view]);
  animate(() => {
    if (audio.currentTime === shown) return;
    shown = audio.currentTime;
    const sample = sampleAt(shown);
    view.show(pose(face, sample, vertices), sample.tints);
  });
  document.body.append(el("main", { className: "player" }, view.canvas, audio));
} catch (error) {
  document.body.append(warning(error));
}
