// Every creator's steps, kept up to date.

import { ask, repeat } from "./api.js";
import { badge, box, el, warning } from "./dom.js";

/** @param {string} creator @param {string} tab */
export function linkTo(creator, tab) {
  return `#${tab}/${encodeURIComponent(creator)}`;
}

/** @param {Status} status */
function creatorCard({ creator, error, release, first, next, next_to_type, activity, steps = [], reviews = [], warnings = [] }) {
  const step = (/** @type {(typeof steps)[0]} */ own) => {
    const name = [own.name, own.recording].filter(Boolean).join(" ");
    const state = activity?.job === name ? "running" : own.state;
    const why = own.state !== "done" && own.waits_for ? `waits for the ${own.waits_for} review` : own.reason;
    return el("li", { className: `badge ${state}`, title: [state.replace("_", " "), why].filter(Boolean).join(": ") }, name);
  };
  const tab = ({ signoff: "review", promote: "promote", perform: "operate" })[next?.split(" ")[1] ?? ""];
  return el(
    "section",
    { className: "card" },
    el("h2", {}, `${creator} `, el("span", { className: release ? "badge accepted" : "badge" }, release ?? "unreleased")),
    error && warning(error),
    el("ul", { className: "steps", ariaLabel: "steps" }, ...steps.map(step)),
    activity && el("label", { className: "slider" }, `Building: ${activity.job}`, el("progress", activity.total ? { max: activity.total, value: activity.done } : {})),
    box("row", ...reviews.map((own) => el("span", {}, `${own.name} `, badge(own.state)))),
    ...warnings.map(warning),
    !activity && !tab && first && el("p", {}, `First: ${first}`),
    !activity && next && box("row", "Next:", el("code", {}, next_to_type), tab && el("a", { className: "button primary", href: linkTo(creator, tab) }, `Or ${tab} here`)),
  );
}

/** @returns {Panel} */
export function progressPanel() {
  const element = box("");
  let shown = "";
  const close = repeat(async () => {
    try {
      const text = await (await ask(["creators"])).text();
      // Drawn anew only on a change, so that a command can be selected.
      if (text === shown) return;
      const cards = /** @type {Status[]} */ (JSON.parse((shown = text))).map(creatorCard);
      element.replaceChildren(...(cards.length ? cards : [box("card", "There is no creator here yet. Try ", el("code", {}, "alive demo"), ".")]));
    } catch (fault) {
      shown = "";
      element.replaceChildren(warning(fault));
    }
  });
  return { element, close };
}
