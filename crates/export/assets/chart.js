// Draws a small line chart as SVG.

const [WIDTH, HEIGHT, MARGIN] = [400, 130, 18];

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svgElement(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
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
    element.append(svgElement("polyline", { points: points.join(" "), class: `ink${index % 3}` }));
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
