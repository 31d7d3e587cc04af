// Builds DOM elements. Strings always become text nodes, so user input cannot inject markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string | null | undefined | false)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @param {string} className @param {Parameters<typeof el>[2][]} children */
export function box(className, ...children) {
  return el("div", { className }, ...children);
}

/** @param {string} text @param {() => void} onclick */
export function button(text, onclick, className = "") {
  return el("button", { type: "button", onclick, className }, text);
}

/** @param {string} state */
export function badge(state) {
  return el("span", { className: `badge ${state}` }, state.replaceAll("_", " "));
}

/** @param {string} caption @param {HTMLElement} content */
export function captioned(caption, content) {
  return el("figure", {}, content, el("figcaption", {}, caption));
}

/** @param {string} name @param {[number, number]} range @param {number} value @param {(value: number) => void} onChange */
export function slider(name, [min, max], value, onChange) {
  const input = el("input", { type: "range", name, min: `${min}`, max: `${max}`, step: "any" });
  input.valueAsNumber = value;
  input.oninput = () => onChange(input.valueAsNumber);
  return { input, element: el("label", { className: "slider" }, el("span", {}, name), input) };
}

/** @param {string[]} headings @param {(Node | string)[][]} rows */
export function table(headings, rows) {
  const head = el("tr", {}, ...headings.map((text) => el("th", {}, text)));
  return el("table", {}, head, ...rows.map((row) => el("tr", {}, ...row.map((cell) => el("td", {}, cell)))));
}

/** @param {unknown} error */
export function warning(error) {
  return el("p", { className: "warning", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/** Stops the browser from opening a dropped file in place of the page, which would lose what was typed. */
export function keepPageOnDrop() {
  window.ondragover = window.ondrop = (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  };
}

/** Calls `draw` before each repaint, until the returned function is called. @param {() => void} draw */
export function animate(draw) {
  let request = requestAnimationFrame(function next() {
    request = requestAnimationFrame(next);
    draw();
  });
  return () => cancelAnimationFrame(request);
}
