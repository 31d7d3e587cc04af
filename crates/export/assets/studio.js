// The studio's page shows the panel for the selected creator and tab.

import { request } from "./api.js";
import { box, button, el, warning } from "./dom.js";
import { operatePanel } from "./operate.js";
import { unpack } from "./pack.js";
import { linkTo, progressPanel } from "./progress.js";
import { promotePanel } from "./promote.js";
import { recordOf, reviewPanel } from "./review.js";

const [header, main] = [el("header"), el("main")];
let [panel, latestRequest] = [/** @type {Panel | undefined} */ (undefined), 0];

/** @type {Record<string, (creator: string, by: string) => Panel | Promise<Panel>>} */
const TABS = {
  progress: progressPanel,
  review: async (creator, by) => {
    /** @type {Reviews} */
    const reviews = unpack(await (await request(["creators", creator, "review"])).arrayBuffer());
    const next = box("");
    const review = reviewPanel(reviews, by, async (name, decision) => {
      /** @type {Status} */
      const status = await (await request(["creators", creator, "signoff"], recordOf(creator, name, [decision]))).json();
      next.replaceChildren(box("card", `Recorded: ${decision.review}. Next: `, el("code", {}, status.next_to_type)));
    });
    return { ...review, element: box("", next, review.element) };
  },
  promote: promotePanel,
  operate: (creator) => operatePanel(creator, open),
};

async function open() {
  const requestId = ++latestRequest;
  panel?.close?.();
  panel = undefined;
  main.replaceChildren(el("p", { className: "faint" }, "Loading…"));
  try {
    /** @type {{creators: string[], creator: string | null, by: string}} */
    const studio = await (await request(["studio"])).json();
    const [tabName, creatorName] = location.hash.slice(1).split("/").map(decodeURIComponent);
    const creator = creatorName || studio.creator || studio.creators[0] || "";
    const tab = creator && Object.hasOwn(TABS, tabName) ? tabName : "progress";
    const creatorSelect = el("select", { ariaLabel: "creator", hidden: !creator }, ...studio.creators.map((name) => new Option(name, name, false, name === creator)));
    creatorSelect.onchange = () => (location.hash = linkTo(creatorSelect.value, tab));
    const link = (/** @type {string} */ name) => el("a", { href: linkTo(creator, name), ariaCurrent: name === tab ? "page" : null }, name);
    header.replaceChildren(el("h1", {}, "alive"), creatorSelect, el("nav", {}, ...Object.keys(TABS).map(link)));
    const newPanel = await TABS[tab](creator, studio.by);
    if (requestId !== latestRequest) return newPanel.close?.();
    panel = newPanel;
    main.replaceChildren(newPanel.element);
  } catch (error) {
    if (requestId === latestRequest) main.replaceChildren(warning(error), button("Try again", open));
  }
}

document.body.append(header, main);
addEventListener("hashchange", open);
open();
