// Shows a creator's reviews one at a time, each with a form to sign it off or reject it.

import { badge, box, button, el, warning } from "./dom.js";
import { identityPanel } from "./identity.js";
import { timingPanel } from "./timing.js";

/** Builds the record that both `alive signoff --from` and the studio accept. @param {string} creator @param {string} by @param {Decision[]} decisions */
export function recordOf(creator, by, decisions) {
  return { format_version: 1, creator, by, decisions };
}

/**
 * `decide` stores a decision, or throws an error that says why it cannot.
 * @param {Reviews} data @param {string} by @param {(by: string, decision: Decision) => Promise<unknown>} decide @returns {Panel}
 */
export function reviewPanel({ their_rig: theirs, reviews }, by, decide) {
  const [list, card] = [el("nav", { className: "row", ariaLabel: "reviews" }), el("section", { className: "card" })];
  const name = el("input", { name: "by", value: by, required: true, autocomplete: "name" });
  const firstOpen = () => reviews.find((review) => review.is_built && !["accepted", "rejected"].includes(review.state));
  const drafts = /** @type {Map<Review, string>} */ (new Map());
  let panel = /** @type {Panel | undefined} */ (undefined);

  const form = (/** @type {Review} */ review) => {
    const note = el("textarea", { name: "note", required: true, rows: 2, value: drafts.get(review) ?? "" });
    note.oninput = () => drafts.set(review, note.value);
    const [accept, reject] = [el("button", { className: "primary" }, "Sign off"), el("button", {}, "Reject")];
    const messages = box("");
    const element = el("form", {}, el("label", {}, "What did you see?", note), box("row", el("label", {}, "Your name", name), accept, reject), messages);
    element.onsubmit = async (event) => {
      event.preventDefault();
      const decision = { review: review.name, fingerprint: review.fingerprint, was: review.state, reject: event.submitter === reject, note: note.value };
      try {
        if (!note.value.trim() || !name.value.trim()) throw new Error("Say what you saw, and who you are.");
        await decide(name.value, decision);
        Object.assign(review, { state: decision.reject ? "rejected" : "accepted", by: name.value, note: note.value });
        drafts.delete(review);
        if (!list.isConnected) return;
        show(firstOpen() ?? review);
        scrollTo(0, 0);
      } catch (error) {
        messages.replaceChildren(warning(error));
      }
    };
    return element;
  };

  const show = (/** @type {Review} */ review) => {
    panel?.close?.();
    list.replaceChildren(
      ...reviews.map((item) => {
        const tab = button(`${item.name} `, () => show(item), item === review ? "chosen" : "");
        tab.append(badge(item.state));
        return tab;
      }),
    );
    card.replaceChildren(el("h2", {}, review.question), ...review.warnings.map(warning));
    try {
      panel = theirs ? (review.identity ? identityPanel(review.identity, theirs) : review.timing && timingPanel(review.timing, theirs)) : undefined;
    } catch (error) {
      // The form is left out, so that nobody signs off a review that failed to render.
      return card.append(warning(error));
    }
    card.append(
      panel?.element ?? "",
      ...review.figures.map((text) => el("p", { className: "faint" }, text)),
      review.note ? el("p", { className: "decided" }, badge(review.state), ` ${review.by ? `${review.by}: ` : ""}${review.note}`) : "",
      review.is_built ? form(review) : warning("This is not built yet, or is out of date. Build first."),
    );
  };
  show(firstOpen() ?? reviews[0]);
  return { element: box("", list, card), close: () => panel?.close?.() };
}
