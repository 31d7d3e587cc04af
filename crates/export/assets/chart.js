// Draws a small line chart as SVG.

import { box, el } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [400, 130, 18];
const [INKS, DASHES] = [4, ["none", "6 3", "2 3"]];

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svgElement(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/** Dashes tell the lines apart once the colours run out. @param {string} points @param {number} index */
function polyline(points, index) {
  return svgElement("polyline", { points, class: `ink${index % INKS}`, "stroke-dasharray": DASHES[Math.floor(index / INKS) % DASHES.length] });
}

/** Names the lines of a chart, in their order. @param {string[]} labels */
export function chartKey(labels) {
  const entry = (/** @type {string} */ label, /** @type {number} */ index) => {
    const sample = svgElement("svg", { width: 24, height: 10 });
    sample.append(polyline("0,5 24,5", index));
    return el("span", {}, sample, ` ${label}`);
  };
  return box("row key", ...labels.map(entry));
}

/**
 * Each line is scaled to fill the height. `mark` moves the vertical marker with that index to `x`.
 * @param {[number, number][][]} lines @param {string} unit
 */
export function lineChart(lines, unit) {
  const extent = (/** @type {number[]} */ values) => [Math.min(...values), Math.max(...values)];
  const [left, right] = extent(lines.flat().map(([x]) => x));
  const toPixelX = (/** @type {number} */ x) => MARGIN + ((x - left) / (right - left || 1)) * (WIDTH - 2 * MARGIN);
  const element = svgElement("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "chart" });
  lines.forEach((line, index) => {
    const [low, high] = extent(line.map(([, y]) => y));
    const points = line.map(([x, y]) => `${toPixelX(x)},${6 + ((high - y) / (high - low || 1)) * (HEIGHT - 12 - MARGIN)}`);
    element.append(polyline(points.join(" "), index));
  });
  for (const [x, anchor] of /** @type {const} */ ([[left, "start"], [(left + right) / 2, "middle"], [right, "end"]])) {
    element.append(svgElement("text", { x: toPixelX(x), y: HEIGHT - 3, "text-anchor": anchor }, `${Math.round(x)}${unit}`));
  }
  const marks = /** @type {SVGElement[]} */ ([]);
  const mark = (/** @type {number} */ x, index = 0) => {
    marks[index] ??= element.appendChild(svgElement("line", { y1: 0, y2: HEIGHT - MARGIN }));
    for (const end of ["x1", "x2"]) marks[index].setAttribute(end, `${toPixelX(x)}`);
  };
  return { element, mark };
}
