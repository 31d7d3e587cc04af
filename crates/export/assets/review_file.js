// Shows the reviews in a single-file page, which saves the decisions as a record for `alive signoff --from`.

import { box, el, keepPageOnDrop } from "./dom.js";
import { embeddedPack } from "./pack.js";
import { recordOf, reviewPanel } from "./review.js";

const reviews = /** @type {Reviews} */ (embeddedPack());
const decisions = /** @type {Map<string, Decision>} */ (new Map());
const result = box("");

/**
 * Nothing is stored until the record is imported, so each decision replaces the one that the file was written with.
 * @param {Decision} decision
 */
async function addToRecord(decision) {
  window.onbeforeunload = (event) => event.preventDefault();
  decisions.set(decision.review, decision);
  const text = JSON.stringify(recordOf(reviews.creator, [...decisions.values()]), null, 2);
  const download = `${reviews.creator}.signoff.json`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  result.replaceChildren(
    box(
      "card",
      box("row", el("a", { className: "button primary", href, download, onclick: () => (window.onbeforeunload = null) }, "Save the record"), `It holds ${decisions.size} of ${reviews.reviews.length} decisions. Nothing counts until you send it back.`),
      el("details", {}, el("summary", {}, "The record as text"), el("pre", { id: "record" }, text)),
      el("p", { className: "faint" }, "Whoever has the footage then runs ", el("code", {}, `alive signoff '${reviews.creator}' --from '${download}'`)),
    ),
  );
  return {};
}

const { element } = reviewPanel(reviews, { by: "", decide: addToRecord });
keepPageOnDrop();
document.body.append(el("header", {}, el("h1", {}, `Review of ${reviews.creator}`)), el("main", {}, result, element));
