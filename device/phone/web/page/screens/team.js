// What the agents do as a team. The tab is there once it has a section.

import { h } from "../dom.js";
import { pane } from "../parts.js";

/** @type {(() => import("../shell.js").View)[]} Each is a card. */
const sections = [];

/** @type {import("../shell.js").Screen} */
export const team = {
  path: "team", title: "Team", icon: "people",
  hidden: () => sections.length === 0,
  main() {
    const views = sections.map((make) => make());
    return {
      node: pane({ title: "Team" }, h("div", "scroll board", h("div", "cards", ...views.map(({ node }) => node)))),
      refresh: () => Promise.all(views.map((view) => view.refresh?.())),
    };
  },
};
