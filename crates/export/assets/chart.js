// A small line chart.

const [WIDTH, HEIGHT, MARGIN] = [400, 130, 18];

/** @param {string} tag @param {Record<string, string | number>} attributes */
function drawn(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/**
 * Each line fills the height. `mark` draws an upright line at an x, in place of the last of that number.
 * @param {[number, number][][]} lines @param {string} unit
 */
export function lineChart(lines, unit) {
  const ends = (/** @type {number[]} */ values) => [Math.min(...values), Math.max(...values)];
  const [left, right] = ends(lines.flat().map(([x]) => x));
  const across = (/** @type {number} */ x) => MARGIN + ((x - left) / (right - left || 1)) * (WIDTH - 2 * MARGIN);
  const element = drawn("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "chart" });
  lines.forEach((line, number) => {
    const [low, high] = ends(line.map(([, y]) => y));
    const points = line.map(([x, y]) => `${across(x)},${6 + ((high - y) / (high - low || 1)) * (HEIGHT - 12 - MARGIN)}`);
    element.append(drawn("polyline", { points: points.join(" "), class: `ink${number % 3}` }));
  });
  for (const [x, anchor] of /** @type {const} */ ([[left, "start"], [(left + right) / 2, "middle"], [right, "end"]])) {
    element.append(drawn("text", { x: across(x), y: HEIGHT - 3, "text-anchor": anchor }, `${Math.round(x)}${unit}`));
  }
  const marks = /** @type {SVGElement[]} */ ([]);
  const mark = (/** @type {number} */ x, number = 0) => {
    marks[number] ??= element.appendChild(drawn("line", { y1: 0, y2: HEIGHT - MARGIN }));
    for (const end of ["x1", "x2"]) marks[number].setAttribute(end, `${across(x)}`);
  };
  return { element, mark };
}
