// One gate, suggestion or to-do, and what the owner can do about it.

import { h, keyed, slot } from "../dom.js";
import { button, card, confirm, empty, facts, field, form, pane, pill, sheet, to } from "../parts.js";
import { call } from "../phone.js";
import { prose } from "../prose.js";

/** @type {Record<CardKind, {name: string, plural: string, icon: import("../icons.js").Icon}>} */
export const kinds = {
  live: { name: "Live conversation", plural: "Live conversations", icon: "chat" },
  gate: { name: "Gate", plural: "Gates", icon: "lock" },
  suggestion: { name: "Suggestion", plural: "Suggestions", icon: "info" },
  todo: { name: "To-do", plural: "To-dos", icon: "check" },
};

/** @type {Record<string, [string, ("good" | "warn" | "bad")?] | undefined>} */
const statuses = {
  satisfied: ["Satisfied", "good"], accepted: ["Accepted", "good"], implemented: ["Implemented", "good"], done: ["Done", "good"],
  active: ["Active", "good"], settled_by_agent: ["Settled", "good"], waiting_on_peer: ["Waiting on a peer"],
  provided: ["Provided", "warn"], waiting: ["Waiting", "warn"], owner_stop_needed: ["Asks you to stop it", "warn"],
  blocked: ["Blocked", "bad"], rejected: ["Rejected", "bad"],
};

/** @param {string} status */
export function statusPill(status) {
  const [text, tone] = statuses[status] ?? [status[0].toUpperCase() + status.slice(1)];
  return pill(text, tone);
}

/** A party in words. Only a phone's signature makes one "the owner", since a session is always name@device. */
export const who = (party = "", owner = "You") => (party === "the owner" ? owner : party.replace("@", " on "));

/** Sets off someone's own words from the page's. */
const words = (/** @type {string} */ caption, /** @type {string | undefined} */ text) => h("div", "words", h("bdi", "muted", caption), text && prose(text));

/**
 * A button that takes a step after asking for a note to go with it.
 * @param {string} style
 * @param {string} verb
 * @param {Step} step
 * @param {string} [about] tells it from the same verb's other buttons
 */
const withNote = (style, verb, step, about) => button({ class: `button ${style}`, "aria-label": about && `${verb} ${about}` }, () => {
  const once = crypto.randomUUID();
  /** @type {HTMLDialogElement} */
  const dialog = sheet(about ? `${verb} “${about}”` : verb, form(verb, async ({ note }) => {
    await call("step", { ...step, note, once });
    dialog.close();
  }, field("Note, if you like", "note", { required: false, autofocus: true })));
}, verb);

/** @type {(gate: Card, evidence: Evidence) => HTMLElement} */
function drawEvidence({ id, status: standing }, { number, label, status, note, provided_by, version = 0, remark, judged_by }) {
  // The version is the one on the screen, so what is accepted is what was shown.
  /** @type {Step} */
  const step = { kind: "gate", id, evidence: String(number), version };
  return h("div", "evidence", h("div", "row", h("bdi", "title", label), statusPill(status)),
    provided_by && words(`Provided by ${who(provided_by, "you")}`, note),
    judged_by && words(`${status === "accepted" ? "Accepted" : "Rejected"} by ${who(judged_by, "you")}`, remark),
    standing !== "closed" && h("div", "choices",
      (status === "provided" || status === "accepted") && withNote("small", "Reject", { ...step, status: "rejected" }, label),
      status !== "accepted" && button({ class: `button small${status === "provided" ? " primary" : ""}`, "aria-label": `Accept ${label}` },
        () => call("step", { ...step, status: "accepted" }), "Accept")));
}

/** @type {(one: Card) => HTMLElement[]} */
function actions({ id, kind, status, ended, title }) {
  const set = (/** @type {string} */ next) => call("step", { kind, id, status: next });
  if (kind === "todo") return [ended ? button("", () => set("open"), "Open it again") : button("primary", () => set("done"), "Mark as done")];
  if (kind === "gate") {
    const question = { title: `Close “${title}”?`, verb: "Close it for good", text: "It can then never be satisfied. Its parties are told." };
    return ended ? [] : [button("danger", () => confirm(question, () => set("closed")), "Close the gate")];
  }
  return Object.entries({ accepted: "Accept", implemented: "Implemented", deferred: "Defer", rejected: "Reject" })
    .filter(([verdict]) => verdict !== status)
    .map(([verdict, verb]) => withNote({ accepted: "primary", rejected: "danger" }[verdict] ?? "", verb, { kind, id, status: verdict }));
}

/** @type {(one: Card | null) => HTMLElement} */
function draw(one) {
  if (!one) return empty("people", "This card is gone", "Cards are kept for a week after they end.");
  const { votes, evidence } = one;
  return h("div", "column",
    h("section", "card", h("div", "line", h("h3", { class: "lines", dir: "auto" }, one.title), statusPill(one.status)),
      one.body && words(who(one.by), one.body), one.note && words(`Note from ${who(one.note_by, "you")}`, one.note)),
    evidence && card("Evidence", ...evidence.map((piece) => drawEvidence(one, piece))),
    h("div", "card", facts([
      ["From", who(one.by)], ["Producer", who(one.producer)], ["Consumer", who(one.consumer)], ["May also accept", who(one.owner, "")],
      ["Also waiting", one.waiting?.map((party) => who(party)).join(", ")], ["For", who(one.assignee)], ["Source", one.source],
      ["Category", one.category], ["Votes", votes && `${votes.up} up, ${votes.down} down`],
    ])),
    h("div", "verdicts", ...actions(one)));
}

/** @type {(id: number) => import("../shell.js").View} */
export function cardPage(id) {
  const [title, body, replies] = [h("span"), h("div"), h("div")];
  const answered = card("Replies", replies);
  const show = slot(body, draw);
  const showReplies = keyed(replies, (post) => post.seq, (/** @type {Post} */ { item, owner }) =>
    words(owner ? "You" : `${item?.from_session} on ${item?.from_device}`, item?.content));
  answered.hidden = true;
  return {
    node: pane({ back: to("team"), title }, h("div", "scroll board", h("div", "column", body, answered))),
    async refresh() {
      const [one, { entries }] = await Promise.all([call("card", { id }), call("card_messages", { id })]);
      title.textContent = `${one ? kinds[one.kind].name : "Card"} ${id}`;
      show(one);
      showReplies(entries);
      answered.hidden = entries.length === 0;
    },
  };
}
