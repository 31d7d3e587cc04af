// A performance as one file, on the clock of its sound.

import { animate, el, warning } from "./dom.js";
import { embeddedPack } from "./pack.js";
import { pose } from "./pose.js";
import { View, turnTogether } from "./view.js";

const { face, fps, frames, rows, sound } = /** @type {PackedPerformance} */ (embeddedPack());
const points = new Float32Array(face.positions.length);

/** Between two frames, so that any display is smooth. @param {number} seconds @returns {Moment} */
function momentAt(seconds) {
  const place = Math.min(seconds * fps, frames - 1);
  const between = (/** @type {Float32Array} */ all) => {
    const [from, to] = [Math.floor(place), Math.ceil(place)].map((frame) => (frame * all.length) / frames);
    return all.slice(from, from + all.length / frames).map((value, n) => value + (all[to + n] - value) * (place % 1));
  };
  return { controls: between(rows.controls), head: between(rows.head), body: between(rows.body), tints: between(rows.tints) };
}

try {
  const view = new View(face, face.camera, "a speaking face");
  const audio = el("audio", { controls: true, src: URL.createObjectURL(new Blob([sound], { type: "audio/wav" })) });
  let shown = -1;
  turnTogether([view]);
  animate(() => {
    if (audio.currentTime === shown) return;
    shown = audio.currentTime;
    const moment = momentAt(shown);
    view.show(pose(face, moment, points), moment.tints);
  });
  document.body.append(el("main", { className: "player" }, view.canvas, audio));
} catch (fault) {
  document.body.append(warning(fault));
}
