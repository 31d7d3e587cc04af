// Shows a creator's reviews one at a time, each with a form to sign it off or reject it.

import { badge, box, button, el, warning } from "./dom.js";
import { drafted, drafts } from "./drafts.js";
import { identityPanel } from "./identity.js";
import { timingPanel } from "./timing.js";

/** Builds the record that both `alive signoff --from` and the studio accept. @param {string} creator @param {Decision[]} decisions */
export function recordOf(creator, decisions) {
  return { format_version: 2, creator, decisions };
}

/**
 * This is not a `form` element, because in one of those Enter would choose the first button.
 * @param {string} noteKey @param {Review} review @param {Reviewing} options @param {() => void} onDecided
 */
function decisionForm(noteKey, review, { by, decide, remedy }, onDecided) {
  const note = drafted(noteKey, el("textarea", { name: "note", required: true, rows: 2 }));
  const name = drafted("by", el("input", { name: "by", value: by, required: true, autocomplete: "name" }));
  const messages = box("");
  const choose = async (/** @type {boolean} */ reject) => {
    const decision = { review: review.name, fingerprint: review.fingerprint, replaces: review.decision, by: name.value, reject, note: note.value };
    buttons.forEach((choice) => (choice.disabled = true));
    try {
      if (!decision.note.trim() || !decision.by.trim()) throw new Error("Say what you saw, and who you are.");
      const stored = await decide(decision);
      Object.assign(review, { state: reject ? "rejected" : "accepted", by: decision.by, note: decision.note }, stored);
      drafts.delete(noteKey);
      onDecided();
    } catch (error) {
      messages.replaceChildren(warning(error), remedy?.(error, review) ?? "");
      messages.scrollIntoView({ block: "nearest" });
    }
    buttons.forEach((choice) => (choice.disabled = false));
  };
  const buttons = [button("Sign off", () => choose(false), "primary"), button("Reject", () => choose(true))];
  return box("decision", el("label", {}, "What did you see?", note), box("row", el("label", {}, "Your name", name), ...buttons), messages);
}

/** @param {Reviews} data @param {Reviewing} options @returns {Panel} */
export function reviewPanel({ creator, their_rig: theirs, reviews }, options) {
  const [list, card] = [el("nav", { className: "row", ariaLabel: "reviews" }), el("section", { className: "card" })];
  const firstOpen = () => reviews.find((review) => review.is_built && !["accepted", "rejected"].includes(review.state));
  const noteKey = (/** @type {Review} */ review) => `note/${creator}/${review.name}`;
  let panel = /** @type {Panel | undefined} */ (undefined);

  const moveOn = (/** @type {Review} */ decided) => {
    if (!list.isConnected) return;
    show(firstOpen() ?? decided);
    scrollTo(0, 0);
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
      review.is_built ? decisionForm(noteKey(review), review, options, () => moveOn(review)) : warning("This is not built yet, or is out of date. Build first."),
    );
  };
  const wanted = reviews.find((review) => review.name === options.startAt) ?? reviews.find((review) => drafts.get(noteKey(review)));
  show(wanted ?? firstOpen() ?? reviews.find((review) => review.state === "rejected") ?? reviews[0]);
  return { element: box("", list, card), close: () => panel?.close?.() };
}
