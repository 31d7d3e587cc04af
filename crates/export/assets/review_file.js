// Shows the reviews in a single-file page, which saves the decisions as a record for `alive signoff --from`.

import { box, el } from "./dom.js";
import { embeddedPack } from "./pack.js";
import { recordOf, reviewPanel } from "./review.js";

const reviews = /** @type {Reviews} */ (embeddedPack());
const decisions = /** @type {Map<string, Decision>} */ (new Map());
const result = box("");

const { element } = reviewPanel(reviews, "", async (by, decision) => {
  window.onbeforeunload = (event) => event.preventDefault();
  decisions.set(decision.review, decision);
  const text = JSON.stringify(recordOf(reviews.creator, by, [...decisions.values()]), null, 2);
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
});
document.body.append(el("header", {}, el("h1", {}, `Review of ${reviews.creator}`)), el("main", {}, result, element));
