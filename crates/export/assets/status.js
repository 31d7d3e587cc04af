// Shows the parts of a creator's status that several tabs share: the release, any rejections, and what to do next.

import { badge, box, el } from "./dom.js";

/** @param {string} creator @param {string} tab @param {string} [review] */
export function linkTo(creator, tab, review) {
  return `#${[tab, creator, ...(review ? [review] : [])].map(encodeURIComponent).join("/")}`;
}

/** @param {Status} status */
export function rejectedReviews({ reviews = [] }) {
  return reviews.filter((review) => review.state === "rejected");
}

/** Returns the tab in which the next command can also be given, if there is one. @param {Status} status */
export function nextTab({ next }) {
  return { signoff: "review", promote: "promote", perform: "operate" }[next?.split(" ")[1] ?? ""];
}

/** @param {Released} released */
export function releaseNotes({ name, run, wrong, anyway, privacy }) {
  return box(
    "release",
    el("p", {}, `Released as ${name}, from the run ${run}.`),
    el("p", {}, `Still wrong: ${wrong}`),
    privacy && el("p", {}, privacy),
    ...anyway.map((reason) => el("p", {}, badge("overridden"), ` ${reason}`)),
  );
}

/** Shows each rejection, and what to do now. `currentTab` gets no link, as the user is there already. @param {Status} status @param {string} currentTab */
export function nextSteps(status, currentTab) {
  const { creator, first, next_to_type: command, activity } = status;
  const [rejected, tab] = [rejectedReviews(status), nextTab(status)];
  const link = (/** @type {string} */ text, /** @type {string} */ to, review = "") =>
    to !== currentTab && el("a", { className: "button primary", href: linkTo(creator, to, review) }, text);
  const rejection = (/** @type {ReviewStatus} */ { name, by, note }) =>
    box("row warning", el("span", {}, `The ${name} review was rejected${by ? ` by ${by}` : ""}: ${note}`), link("Review it again", "review", name));
  // A tab shows whatever `first` would tell the user to look at.
  const firstStep = (rejected.length > 0 || !(tab || activity)) && first;
  return box(
    "",
    ...rejected.map(rejection),
    firstStep && el("p", {}, `First: ${firstStep}`),
    !activity && command && box("row", firstStep ? "Then:" : "Next:", el("code", {}, command), !rejected.length && tab && link(`Or ${tab} here`, tab)),
  );
}
