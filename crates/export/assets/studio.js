// The studio's page: a creator, a tab, and the panel for the two.

import { ask } from "./api.js";
import { box, button, el, warning } from "./dom.js";
import { operatePanel } from "./operate.js";
import { unpack } from "./pack.js";
import { linkTo, progressPanel } from "./progress.js";
import { promotePanel } from "./promote.js";
import { recordOf, reviewPanel } from "./review.js";

const [header, main] = [el("header"), el("main")];
let [panel, opened] = [/** @type {Panel | undefined} */ (undefined), 0];

/** @type {Record<string, (creator: string, by: string) => Panel | Promise<Panel>>} */
const TABS = {
  progress: progressPanel,
  review: async (creator, by) => {
    /** @type {Reviews} */
    const reviews = unpack(await (await ask(["creators", creator, "review"])).arrayBuffer());
    const next = box("");
    const own = reviewPanel(reviews, by, async (name, decision) => {
      /** @type {Status} */
      const status = await (await ask(["creators", creator, "signoff"], recordOf(creator, name, [decision]))).json();
      next.replaceChildren(box("card", `Recorded: ${decision.review}. Next: `, el("code", {}, status.next_to_type)));
    });
    return { ...own, element: box("", next, own.element) };
  },
  promote: promotePanel,
  operate: (creator) => operatePanel(creator, open),
};

async function open() {
  const number = ++opened;
  panel?.close?.();
  panel = undefined;
  main.replaceChildren(el("p", { className: "faint" }, "Loading…"));
  try {
    /** @type {{creators: string[], creator: string | null, by: string}} */
    const studio = await (await ask(["studio"])).json();
    const [named, chosen] = location.hash.slice(1).split("/").map(decodeURIComponent);
    const creator = chosen || studio.creator || studio.creators[0] || "";
    const tab = creator && Object.hasOwn(TABS, named) ? named : "progress";
    const who = el("select", { ariaLabel: "creator", hidden: !creator }, ...studio.creators.map((name) => new Option(name, name, false, name === creator)));
    who.onchange = () => (location.hash = linkTo(who.value, tab));
    const link = (/** @type {string} */ name) => el("a", { href: linkTo(creator, name), ariaCurrent: name === tab ? "page" : null }, name);
    header.replaceChildren(el("h1", {}, "alive"), who, el("nav", {}, ...Object.keys(TABS).map(link)));
    const made = await TABS[tab](creator, studio.by);
    if (number !== opened) return made.close?.();
    panel = made;
    main.replaceChildren(made.element);
  } catch (fault) {
    if (number === opened) main.replaceChildren(warning(fault), button("Try again", open));
  }
}

document.body.append(header, main);
addEventListener("hashchange", open);
open();
