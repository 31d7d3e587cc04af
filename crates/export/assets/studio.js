// The studio's page shows the panel for the selected creator and tab.

import { Refusal, logIn, request } from "./api.js";
import { box, button, el, keepPageOnDrop, warning } from "./dom.js";
import { operatePanel } from "./operate.js";
import { unpack } from "./pack.js";
import { progressPanel } from "./progress.js";
import { promotePanel } from "./promote.js";
import { recordOf, reviewPanel } from "./review.js";
import { linkTo, nextSteps } from "./status.js";

const CONFLICT = 409;
const [header, main] = [el("header"), el("main")];
let [panel, latestRequest] = [/** @type {Panel | undefined} */ (undefined), 0];

/** @param {string} creator @param {string} by @param {string} [startAt] @returns {Promise<Panel>} */
async function reviewTab(creator, by, startAt) {
  /** @type {Reviews} */
  const reviews = unpack(await (await request(["creators", creator, "review"])).arrayBuffer());
  const banner = box("");
  /** @type {Reviewing["decide"]} */
  const decide = async (decision) => {
    /** @type {Status} */
    const status = await (await request(["creators", creator, "signoff"], recordOf(creator, [decision]))).json();
    banner.replaceChildren(box("card", el("p", {}, `Recorded: ${decision.review}.`), status.error && warning(status.error), nextSteps(status, "review")));
    const stored = status.reviews?.find((review) => review.name === decision.review);
    return stored ? { state: stored.state, decision: stored.decision, by: stored.by, note: stored.note } : {};
  };
  /** @type {Reviewing["remedy"]} */
  const remedy = (error, review) => {
    if (!(error instanceof Refusal && error.status === CONFLICT)) return undefined;
    const reload = () => {
      history.replaceState(null, "", linkTo(creator, "review", review.name));
      open();
    };
    return box("row", button("Load the review again", reload), "Your note is kept.");
  };
  const review = reviewPanel(reviews, { by, startAt, decide, remedy });
  return { ...review, element: box("", banner, review.element) };
}

/** @type {Record<string, (creator: string, by: string, review?: string) => Panel | Promise<Panel>>} */
const TABS = { progress: progressPanel, review: reviewTab, promote: promotePanel, operate: (creator) => operatePanel(creator, open) };

/** @param {string[]} creators @param {string} creator @param {string[]} tabs @param {string} tab */
function showHeader(creators, creator, tabs, tab) {
  // An unknown name gets an entry too. Otherwise the first creator would seem chosen, and could not be picked.
  const names = creators.includes(creator) ? creators : [creator, ...creators];
  const options = names.map((name) => el("option", { value: name, selected: name === creator, disabled: !creators.includes(name) }, name));
  const creatorSelect = el("select", { ariaLabel: "creator", hidden: !creator }, ...options);
  creatorSelect.onchange = () => (location.hash = linkTo(creatorSelect.value, tab));
  const link = (/** @type {string} */ name) => el("a", { href: linkTo(creator, name), ariaCurrent: name === tab ? "page" : null }, name);
  header.replaceChildren(el("h1", {}, "alive"), creatorSelect, el("nav", {}, ...tabs.map(link)));
}

async function open() {
  const requestId = ++latestRequest;
  panel?.close?.();
  panel = undefined;
  main.replaceChildren(el("p", { className: "faint" }, "Loading…"));
  let waysOut = /** @type {HTMLElement[]} */ ([button("Try again", open)]);
  try {
    await logIn();
    /** @type {{creators: string[], guest: string | null, creator: string | null, by: string}} */
    const studio = await (await request(["studio"])).json();
    if (requestId !== latestRequest) return;
    const [tabName, creatorName, review] = location.hash.slice(1).split("/").map(decodeURIComponent);
    const creator = creatorName || studio.creator || studio.creators[0] || "";
    // A guest is a face with no creator behind it, so it has nothing to build or review.
    const tabs = creator === studio.guest ? ["operate"] : Object.keys(TABS);
    const tab = creator && tabs.includes(tabName) ? tabName : tabs[0];
    const names = studio.creators.concat(studio.guest ?? []);
    showHeader(names, creator, tabs, tab);
    if (!names.includes(creator)) waysOut = studio.creators.map((name) => el("a", { className: "button", href: linkTo(name, tab) }, name));
    const newPanel = await TABS[tab](creator, studio.by, review);
    if (requestId !== latestRequest) return newPanel.close?.();
    panel = newPanel;
    main.replaceChildren(newPanel.element);
  } catch (error) {
    if (requestId === latestRequest) main.replaceChildren(warning(error), box("row", ...waysOut));
  }
}

document.body.append(header, main);
keepPageOnDrop();
addEventListener("hashchange", open);
open();
