// Shows the training runs, the winner's mouth check and the promotion form.

import { apiUrl, request } from "./api.js";
import { badge, box, el, table, warning } from "./dom.js";
import { linkTo } from "./progress.js";

const SCORES = { driver: "speech model alone", average: "average face", model: "this model", ceiling: "the rig's ceiling", ceiling_with_shapes: "with extra shapes" };

/** @param {number | null | undefined} value */
function fixed(value, digits = 1) {
  return value?.toFixed(digits) ?? "–";
}

/** @param {string} creator @param {string} run */
function promotionForm(creator, run) {
  const wrong = el("textarea", { name: "wrong", required: true, rows: 3 });
  const [submit, messages] = [el("button", { className: "primary" }, `Promote ${run}`), box("")];
  const form = el("form", { className: "card" }, el("label", {}, "What is still wrong? Whoever uses this model next will read it.", wrong), box("row", submit), messages);
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    messages.replaceChildren(el("p", { className: "faint" }, "Comparing it with the last release, and writing it…"));
    try {
      /** @type {{release: string, warnings: string[]}} */
      const { release, warnings } = await (await request(["creators", creator, "promote"], { wrong: wrong.value, run })).json();
      messages.replaceChildren(el("p", { className: "decided" }, `Released as ${release}. `, el("a", { href: linkTo(creator, "operate") }, "Operate it")), ...warnings.map(warning));
    } catch (error) {
      messages.replaceChildren(warning(error));
      submit.disabled = false;
    }
  };
  return form;
}

/** @param {string} creator @returns {Promise<Panel>} */
export async function promotePanel(creator) {
  /** @type {Status} */
  const { validation, mouth, scores, next_to_type: next, error, warnings = [] } = await (await request(["creators", creator])).json();
  if (error) throw new Error(error);
  if (!validation || !mouth || !scores) return { element: box("card", "There is no finished model to promote yet. Next: ", el("code", {}, next)) };
  const runs = Object.entries(validation.runs).map(([run, score]) => [
    el("span", {}, `${run} `, run === validation.winner && badge("winner")),
    fixed(score),
    fixed(validation.altered[run]),
  ]);
  const agreement = (/** @type {"opening" | "width"} */ name) => [name, fixed(mouth[name].r, 2), `${fixed(mouth[name].error_mm, 2)} mm`, fixed(mouth[name].range, 2)];
  const element = box(
    "",
    ...warnings.map(warning),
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
    box("card", el("img", { src: apiUrl("creators", creator, "mouth.png"), alt: "The tracked mouth beside the model's" })),
    promotionForm(creator, validation.winner),
  );
  return { element };
}
