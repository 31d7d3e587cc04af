// The timing review plays the video, the tracked mesh and the rig, with the audio as the clock.

import { chartKey, lineChart } from "./chart.js";
import { animate, box, button, captioned, el, slider } from "./dom.js";
import { morphed } from "./identity.js";
import { View, turnTogether } from "./view.js";

const SAMPLE_RATE = 16000;
const SPEEDS = { "full speed": 1, "half speed": 0.5, "quarter speed": 0.25 };

/** @param {Float32Array} samples */
function encodeWav(samples) {
  const ascii = (/** @type {string} */ text) => new TextEncoder().encode(text);
  const bytes = 2 * samples.length;
  const peak = samples.reduce((max, sample) => Math.max(max, Math.abs(sample)), 1e-3);
  const monoPcmFormat = new Uint32Array([16, 0x10001, SAMPLE_RATE, 2 * SAMPLE_RATE, 0x100002]);
  const parts = [ascii("RIFF"), new Uint32Array([36 + bytes]), ascii("WAVEfmt "), monoPcmFormat, ascii("data")];
  const data = [new Uint32Array([bytes]), Int16Array.from(samples, (sample) => (sample / peak) * 24000)];
  return new Blob([...parts, ...data], { type: "audio/wav" });
}

/** @param {Timing["curves"]} curves */
function lagFigure(curves) {
  const chart = lineChart(curves.map((curve) => curve.points), " ms");
  curves.forEach((curve, index) => chart.mark(curve.lag_ms, index));
  const key = curves.length > 1 && chartKey(curves.map(({ label, lag_ms: lag }) => `${label} (${lag > 0 ? "+" : ""}${Math.round(lag)} ms)`));
  return captioned("How well sound and mouth agree at each lag. Positive: the sound is late", box("", chart.element, key));
}

/**
 * Gives these keys to the player, even when one of its own controls has the focus. Returns a function that stops it.
 * @param {HTMLElement} player @param {Record<string, () => void>} keys
 */
function bindKeys(player, keys) {
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const { key, target } = event;
    const usesKey = key === " " ? "input, textarea, select, button, summary" : "input, textarea, select";
    const isTaken = target instanceof Element && !player.contains(target) && target.matches(usesKey);
    if (isTaken || !keys[key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.type === "keydown") keys[key]();
  };
  // Some browsers press the focused button when Space is released, whatever happened when it went down.
  const types = /** @type {const} */ (["keydown", "keyup"]);
  types.forEach((type) => addEventListener(type, onKey));
  return () => types.forEach((type) => removeEventListener(type, onKey));
}

/** @param {Timing} timing @param {Mesh} creatorRig @returns {Panel} */
export function timingPanel({ camera, tracker, curves, excerpts }, creatorRig) {
  // Footage that is left out has no lag curves, and the rig is not driven there.
  const isDriven = curves.length > 0;
  const trackerView = new View(tracker, camera, "tracker");
  const rigView = isDriven ? new View(creatorRig, camera, "rig") : undefined;
  const views = rigView ? [trackerView, rigView] : [trackerView];
  turnTogether(views);
  const [video, videoBox, traceBox] = [el("canvas", { role: "img", ariaLabel: "video" }), box("video"), box("")];
  const audio = el("audio", { loop: true });
  const counter = el("output", { className: "frame" });
  let [excerpt, images, shown] = [excerpts[0], /** @type {ImageBitmap[]} */ ([]), -1];
  let trace = lineChart([[[0, 0]]], "");

  // Frame n is at n / fps, so it shows from half a frame before that to half a frame after.
  const currentFrame = () => Math.min(Math.round(audio.currentTime * excerpt.fps), excerpt.jaw.length - 1);
  const goTo = (/** @type {number} */ frame) => {
    audio.pause();
    audio.currentTime = ((frame + excerpt.jaw.length) % excerpt.jaw.length) / excerpt.fps;
  };
  const toggle = () => (audio.paused ? audio.play().catch(() => {}) : audio.pause());
  const play = button("Play", toggle, "primary");
  const scrub = slider("position", [0, 1], 0, (fraction) => goTo(Math.round(fraction * (excerpt.jaw.length - 1))));
  const speed = el("select", { ariaLabel: "speed" }, ...Object.entries(SPEEDS).map(([name, rate]) => new Option(name, `${rate}`)));
  speed.onchange = () => (audio.playbackRate = audio.defaultPlaybackRate = Number(speed.value));
  audio.onplay = audio.onpause = audio.onemptied = () => (play.textContent = audio.paused ? "Play" : "Pause");

  const choose = async (/** @type {Excerpt} */ chosen) => {
    const wasPlaying = !audio.paused;
    URL.revokeObjectURL(audio.src);
    [excerpt, images, shown, audio.src] = [chosen, [], -1, URL.createObjectURL(encodeWav(chosen.sound))];
    const overFrames = (/** @type {number[]} */ values) =>
      values.map((value, n) => /** @type {[number, number]} */ ([chosen.first_frame + n, value]));
    trace = lineChart([overFrames(chosen.opening), overFrames(chosen.loudness)], "");
    traceBox.replaceChildren(trace.element);
    videoBox.replaceChildren(typeof chosen.pictures === "string" ? el("p", {}, chosen.pictures) : video);
    const files = typeof chosen.pictures === "string" ? [] : chosen.pictures;
    const decoded = await Promise.all(files.map((file) => createImageBitmap(new Blob([file]))));
    if (excerpt !== chosen) return;
    [images, shown] = [decoded, -1];
    if (wasPlaying) toggle();
  };
  const excerptSelect = el("select", { ariaLabel: "excerpt" }, ...excerpts.map((item) => new Option(item.label)));
  excerptSelect.onchange = () => choose(excerpts[excerptSelect.selectedIndex]);
  choose(excerpt);

  const stop = animate(() => {
    const frame = currentFrame();
    if (frame === shown) return;
    shown = frame;
    trackerView.show(excerpt.points.subarray(3 * frame * tracker.vertices.length, 3 * (frame + 1) * tracker.vertices.length));
    rigView?.show(morphed(creatorRig, [excerpt.jaw[frame]]));
    const image = images[frame];
    if (image) Object.assign(video, { width: image.width, height: image.height }).getContext("2d")?.drawImage(image, 0, 0);
    trace.mark(excerpt.first_frame + frame);
    scrub.input.valueAsNumber = frame / (excerpt.jaw.length - 1 || 1);
    counter.value = `frame ${excerpt.first_frame + frame}`;
  });
  /** @type {Record<string, () => void>} */
  const keys = { " ": toggle, ArrowLeft: () => goTo(currentFrame() - 1), ArrowRight: () => goTo(currentFrame() + 1) };
  const element = box(
    "",
    box(isDriven ? "three" : "two", captioned("video", videoBox), captioned("tracker", trackerView.canvas), rigView && captioned("rig, from the sound", rigView.canvas)),
    box("row", play, button("‹ frame", keys.ArrowLeft), button("frame ›", keys.ArrowRight), speed, excerptSelect, scrub.element, counter, audio),
    el("p", { className: "faint" }, "Space plays and pauses. The left and right arrow keys step by one frame."),
    box("two", captioned("The tracked opening (blue) and the loudness (orange), by frame", traceBox), isDriven && lagFigure(curves)),
  );
  const unbindKeys = bindKeys(element, keys);
  return {
    element,
    close: () => {
      stop();
      audio.pause();
      URL.revokeObjectURL(audio.src);
      unbindKeys();
      views.forEach((view) => view.close());
    },
  };
}
