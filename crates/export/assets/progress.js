// Polls the server and shows every creator's build steps.

import { request, poll } from "./api.js";
import { badge, box, el, warning } from "./dom.js";
import { nextSteps, releaseNotes } from "./status.js";

/** @param {Status} status */
function creatorCard(status) {
  const { creator, error, release, released, activity, steps = [], reviews = [], warnings = [] } = status;
  const step = (/** @type {(typeof steps)[0]} */ job) => {
    const name = [job.name, job.recording].filter(Boolean).join(" ");
    const state = activity?.job === name ? "running" : job.state;
    const reason = job.state !== "done" && job.waits_for ? `waits for the ${job.waits_for} review` : job.reason;
    return el("li", { className: `badge ${state}`, title: [state.replace("_", " "), reason].filter(Boolean).join(": ") }, name);
  };
  return el(
    "section",
    { className: "card" },
    el("h2", {}, `${creator} `, el("span", { className: release ? "badge accepted" : "badge" }, release ?? "unreleased")),
    released && releaseNotes(released),
    error && warning(error),
    el("ul", { className: "steps", ariaLabel: "steps" }, ...steps.map(step)),
    activity && el("label", { className: "slider" }, `Building: ${activity.job}`, el("progress", activity.total ? { max: activity.total, value: activity.done } : {})),
    box("row", ...reviews.map((review) => el("span", {}, `${review.name} `, badge(review.state)))),
    ...warnings.map(warning),
    nextSteps(status, "progress"),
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
