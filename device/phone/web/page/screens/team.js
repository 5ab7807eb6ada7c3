// The team's cards: live conversations, gates, suggestions and to-dos.

import { h, keyed } from "../dom.js";
import { brief } from "../format.js";
import { avatar, button, empty, field, form, iconButton, nothing, pane, row, sheet, to, verbatim } from "../parts.js";
import { call, state } from "../phone.js";
import { cardPage, kinds, statusPill, who } from "./card.js";
import { live } from "./live.js";

/** Creates a card, and goes to it. */
async function create(/** @type {HTMLDialogElement} */ dialog, /** @type {Step} */ step) {
  const id = await call("step", step);
  dialog.close();
  location.hash = to("team", step.kind, String(id));
}

async function startLive() {
  const once = crypto.randomUUID();
  const present = await call("sessions", {});
  const ticks = present.map(({ id, name, device }) => h("label", "tick", h("input", { type: "checkbox", name: id }), h("bdi", {}, `${name} on ${device}`)));
  /** @type {HTMLDialogElement} */
  const dialog = sheet("New live conversation", form("Start", ({ title, away, ...ticked }) => create(dialog, {
    kind: "live", once, title, between: [...Object.keys(ticked), ...away.split(/[,;]/).filter((name) => name.trim())],
  }), field("What should they settle?", "title", { autofocus: true }),
  h("div", { role: "group", "aria-label": "Between" }, ...ticks, !ticks.length && nothing("No session is on the bus now.")),
  field("Sessions that are away", "away", { ...verbatim, required: false, placeholder: "Names, with commas between" })));
}

function addTodo() {
  const once = crypto.randomUUID();
  /** @type {HTMLDialogElement} */
  const dialog = sheet("New to-do", form("Add", ({ title, assignee }) => create(dialog, { kind: "todo", once, title, assignee }),
    field("What is to be done?", "title", { autofocus: true }),
    field("For which session?", "assignee", { ...verbatim, required: false, placeholder: "Yourself, if you leave it empty" })));
}

function add() {
  const choice = (/** @type {string} */ label, /** @type {() => unknown} */ next) => button("", () => (dialog.close(), next()), label);
  /** @type {HTMLDialogElement} */
  const dialog = sheet("New", choice("Live conversation", startLive), choice("To-do", addTodo));
}

/** What is particular to a card's kind, in a few words. */
function gist(/** @type {Card} */ { evidence, producer, votes, assignee, participants, by }) {
  if (evidence) return `${evidence.filter(({ status }) => status === "accepted").length} of ${evidence.length} accepted · ${who(producer)}`;
  if (votes) return `${votes.up} up, ${votes.down} down · ${who(by)}`;
  return participants?.map(({ session }) => session.split("@")[0]).join(", ") ?? `For ${who(assignee, "you")}`;
}

/** @typedef {{heading: string} | Card & {when: string}} Listed */

/** @type {(cards: Card[]) => Listed[]} Each card stands under the first heading that fits it. */
function arrange(cards) {
  const headings = ["Waiting for you", ...Object.values(kinds).map(({ plural }) => plural), "Ended this week"];
  const headingOf = (/** @type {Card} */ card) => (card.awaits ? headings[0] : card.ended ? headings.at(-1) : kinds[card.kind].plural);
  return headings.flatMap((heading) => {
    const under = cards.filter((card) => headingOf(card) === heading).map((card) => ({ ...card, when: brief(card.updated_at) }));
    return under.length ? [{ heading }, ...under] : [];
  });
}

/** @type {(one: Listed) => HTMLElement} */
const draw = (one) => ("heading" in one ? h("h2", "heading", one.heading) : row({
  href: to("team", one.kind, String(one.id)), lead: avatar(one.kind, kinds[one.kind].icon), title: one.title, aside: one.when,
  text: h("span", {}, statusPill(one.status), " ", gist(one)),
}));

/** @type {import("../shell.js").Screen} */
export const team = {
  path: "team", title: "Team", icon: "people",
  badge: () => state.awaiting,
  main() {
    const list = h("div", "scroll list");
    const show = keyed(list, (one) => ("heading" in one ? one.heading : one.id), draw,
      empty("people", "Nothing on the board", "Your agents' gates, suggestions and to-dos show up here.", button("primary", startLive, "Start a live conversation")));
    const plus = iconButton("plus", "New", add);
    plus.classList.add("floating");
    return { node: pane({ title: "Team", actions: [plus] }, list), refresh: async () => show(arrange(await call("cards", {}))) };
  },
  detail([kind, id]) {
    if (!/^\d{1,16}$/.test(id ?? "")) return { node: h("section", "pane idle", empty("lock", "Sealed from the operator", "Pick a card, or start a live conversation.")) };
    return (kind === "live" ? live : cardPage)(Number(id));
  },
};
