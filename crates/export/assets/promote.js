// Shows the training runs, the winner's mouth check and the promotion form.

import { Refusal, apiUrl, request } from "./api.js";
import { badge, box, button, el, table, warning } from "./dom.js";
import { drafted, drafts } from "./drafts.js";
import { linkTo, nextSteps, nextTab, rejectedReviews, releaseNotes } from "./status.js";

const SCORES = { driver: "speech model alone", average: "average face", model: "this model", ceiling: "the rig's ceiling", ceiling_with_shapes: "with extra shapes" };

/** @param {number | null | undefined} value */
function fixed(value, digits = 1) {
  return value?.toFixed(digits) ?? "–";
}

/** @param {string} creator @param {string} run @param {(warnings: string[]) => Promise<void>} onPromoted */
function promotionForm(creator, run, onPromoted) {
  const draftKey = `wrong/${creator}`;
  const wrong = drafted(draftKey, el("textarea", { name: "wrong", required: true, rows: 3 }));
  const [submit, messages] = [el("button", { className: "primary" }, `Promote ${run}`), box("")];
  const form = el("form", { className: "card" }, el("label", {}, "What is still wrong? Whoever uses this model next will read it.", wrong), box("row", submit), messages);
  const promote = async (/** @type {{anyway?: true}} */ override) => {
    submit.disabled = true;
    messages.replaceChildren(el("p", { className: "faint" }, "Comparing it with the last release, and writing it…"));
    try {
      /** @type {{warnings?: string[]}} */
      const { warnings = [] } = await (await request(["creators", creator, "promote"], { wrong: wrong.value, run, ...override })).json();
      drafts.delete(draftKey);
      await onPromoted(warnings);
    } catch (error) {
      const canOverride = error instanceof Refusal && error.needsAnyway;
      const anyway = canOverride && box("row", button("Promote anyway", () => promote({ anyway: true }), "risky"), "The release will record that you overrode this.");
      messages.replaceChildren(warning(error), anyway || "");
      messages.scrollIntoView({ block: "nearest" });
      submit.disabled = false;
    }
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    promote({});
  };
  return form;
}

/** @param {string} creator @param {Released} released @param {boolean} isUpToDate */
function releaseCard(creator, released, isUpToDate) {
  const winnerNote = isUpToDate && "The winner is released already, so there is nothing to promote.";
  return box("card", releaseNotes(released), box("row", el("a", { className: "button", href: linkTo(creator, "operate") }, "Operate it"), winnerNote));
}

/** Returns nothing unless there is a finished model. @param {Status} status */
function resultCards({ creator, validation, mouth, scores, report }) {
  if (!validation || !report) return undefined;
  const reportLink = el("p", {}, el("a", { href: apiUrl("creators", creator, "report.html"), target: "_blank", rel: "noopener" }, "Read the report"), " for the worst clips and every measurement.");
  const picture = box("card", el("img", { src: apiUrl("creators", creator, "mouth.png"), alt: "The tracked mouth beside the model's" }));
  // With too little footage to hold any out, there are no scores.
  if (!mouth || !scores) return box("", reportLink, picture);
  const runs = Object.entries(validation.runs).map(([run, score]) => [
    el("span", {}, `${run} `, run === validation.winner && badge("winner")),
    fixed(score),
    fixed(validation.altered[run]),
  ]);
  const agreement = (/** @type {"opening" | "width"} */ name) => [name, fixed(mouth[name].r, 2), `${fixed(mouth[name].error_mm, 2)} mm`, fixed(mouth[name].range, 2)];
  return box(
    "",
    reportLink,
    box(
      "two",
      box(
        "card",
        el("h2", {}, "Runs on validation"),
        table(["run", "score", "altered sound"], runs),
        el("p", { className: "faint" }, `Differences under ${fixed(validation.luck)} points are luck. Only the winner can be promoted.`),
        table(["on the test clips", "% of movement"], Object.entries(SCORES).map(([key, name]) => [name, fixed(scores[key])])),
      ),
      box(
        "card",
        el("h2", {}, "Mouth check"),
        table(["", "r", "error", "range"], [agreement("opening"), agreement("width")]),
        el("p", {}, `Lips that should shut leave ${fixed(mouth.shut_gap_mm, 2)} mm, and pass through each other by ${fixed(mouth.crossed_mm, 2)} mm.`),
        el("p", { className: "faint" }, "A range under 1 is a timid mouth."),
      ),
    ),
    picture,
  );
}

/** @param {string} creator @returns {Promise<Panel>} */
export async function promotePanel(creator) {
  const element = box("");
  const load = async (/** @type {string[]} */ promotionWarnings) => {
    /** @type {Status} */
    const status = await (await request(["creators", creator])).json();
    const { error, released, validation, warnings = [] } = status;
    const results = resultCards(status);
    const isBlocked = !results || rejectedReviews(status).length > 0 || nextTab(status) === "review";
    const obstacle = results ? "Nothing can be promoted until every review is signed off." : "There is no finished model to promote yet.";
    const unlisted = promotionWarnings.filter((text) => !warnings.some((listed) => listed.includes(text)));
    // The same run is promoted again when its skin changes.
    const isUpToDate = Boolean(released?.is_winner) && nextTab(status) !== "promote";
    const content = box(
      "",
      released && releaseCard(creator, released, isUpToDate),
      error ? warning(error) : isBlocked && box("card", el("p", {}, obstacle), nextSteps(status, "promote")),
      ...[...warnings, ...unlisted].map(warning),
      results,
      !isBlocked && !isUpToDate && validation && promotionForm(creator, validation.winner, load),
    );
    element.replaceChildren(content);
    if (element.isConnected) scrollTo(0, 0);
  };
  await load([]);
  return { element };
}
