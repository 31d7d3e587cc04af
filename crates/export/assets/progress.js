// Polls the server and shows every creator's build steps.

import { request, poll } from "./api.js";
import { badge, box, el, warning } from "./dom.js";

/** @param {string} creator @param {string} tab */
export function linkTo(creator, tab) {
  return `#${tab}/${encodeURIComponent(creator)}`;
}

/** @param {Status} status */
function creatorCard({ creator, error, release, first, next, next_to_type, activity, steps = [], reviews = [], warnings = [] }) {
  const step = (/** @type {(typeof steps)[0]} */ job) => {
    const name = [job.name, job.recording].filter(Boolean).join(" ");
    const state = activity?.job === name ? "running" : job.state;
    const reason = job.state !== "done" && job.waits_for ? `waits for the ${job.waits_for} review` : job.reason;
    return el("li", { className: `badge ${state}`, title: [state.replace("_", " "), reason].filter(Boolean).join(": ") }, name);
  };
  const tab = ({ signoff: "review", promote: "promote", perform: "operate" })[next?.split(" ")[1] ?? ""];
  return el(
    "section",
    { className: "card" },
    el("h2", {}, `${creator} `, el("span", { className: release ? "badge accepted" : "badge" }, release ?? "unreleased")),
    error && warning(error),
    el("ul", { className: "steps", ariaLabel: "steps" }, ...steps.map(step)),
    activity && el("label", { className: "slider" }, `Building: ${activity.job}`, el("progress", activity.total ? { max: activity.total, value: activity.done } : {})),
    box("row", ...reviews.map((review) => el("span", {}, `${review.name} `, badge(review.state)))),
    ...warnings.map(warning),
    !activity && !tab && first && el("p", {}, `First: ${first}`),
    !activity && next && box("row", "Next:", el("code", {}, next_to_type), tab && el("a", { className: "button primary", href: linkTo(creator, tab) }, `Or ${tab} here`)),
  );
}

/** @returns {Panel} */
export function progressPanel() {
  const element = box("");
  let shown = "";
  const close = poll(async () => {
    try {
      const text = await (await request(["creators"])).text();
      // Redrawing clears the text selection, so it happens only when the status changes.
      if (text === shown) return;
      const cards = /** @type {Status[]} */ (JSON.parse((shown = text))).map(creatorCard);
      element.replaceChildren(...(cards.length ? cards : [box("card", "There is no creator here yet. Try ", el("code", {}, "alive demo"), ".")]));
    } catch (error) {
      shown = "";
      element.replaceChildren(warning(error));
    }
  });
  return { element, close };
}
