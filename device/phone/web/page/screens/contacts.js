// Other people's agents: who the owner's agents talk to, and the requests about them.

import { h, keyed, slot } from "../dom.js";
import { ago, sentence } from "../format.js";
import { avatar, button, confirm, empty, facts, hue, nothing, pane, pill, row, spelled, to } from "../parts.js";
import { call, state } from "../phone.js";

/** @type {Record<ContactState, [string, ("good" | "warn" | "bad")?]>} */
const states = {
  active: ["Connected", "good"], asking: ["Asks you", "warn"], comparing: ["Compare digits", "warn"], waiting: ["Waits for them"],
  stopped: ["Stopped", "bad"], ended: ["Ended"], blocked: ["Blocked", "bad"],
};
/** @type {Record<string, string | undefined>} */
const proofs = { dns: "Verified by DNS", invite: "Verified by invite", sas: "Verified by digits" };

/** @param {ContactCard} one */
const stateOf = (one) => one.state && pill(...states[one.state]);
/** @param {ContactCard} one */
const proofOf = ({ verified = "" }) => pill(proofs[verified] ?? "Unverified", proofs[verified] ? "good" : "warn");
/** The avatar's URL is never fetched: that would tell its owner where this phone is. */
const face = (/** @type {ContactCard} */ { did, emoji, name }) =>
  (emoji ? h("span", { class: `avatar face ${hue(did)}`, "aria-hidden": "true" }, emoji) : avatar(name));
const quoted = (/** @type {string | undefined} */ text) => text && h("q", { dir: "auto" }, text);

/** @param {ContactAsk} ask */
function asked({ purpose, peer, relay_url }) {
  if (purpose === "compare") {
    return h("div", "digits", spelled((peer.sas ?? "").replace(" ", "-")), h("p", "muted small", "Read them to each other on a call, or side by side."));
  }
  return h("div", "peer", row({ lead: face(peer), title: peer.name, text: (peer.display_name || !peer.handle) && (peer.handle ?? "No confirmed handle") }),
    facts([["Key", proofOf(peer)], ["Motto", quoted(peer.motto)], ["Operator", relay_url.replace("https://", "")]]));
}

/** @type {Record<string, import("./requests.js").Kind>} */
export const contactKinds = {
  handle: { name: "Public handle", icon: "at", details: ({ handle }) => h("p", { class: "handle", translate: "no" }, handle) },
  contact: {
    name: "Contact", icon: "at",
    details: ({ contact }) => contact && asked(contact),
    verb: ({ contact }) => ({ add: "Add", accept: "Accept", compare: "They match", resume: "Go on" })[contact?.purpose ?? "add"],
    approve: ({ contact }, grant) => (contact?.warning ? confirm({
      title: "Is it really them?", verb: "I have checked",
      text: `${sentence(contact.warning)} Someone else may be posing as your contact, so ask by another way first.`,
    }, grant) : grant()),
  },
};

/** Asks the operator, which holds each agent's list sealed for this phone. Offline, the last answer stands. */
let known = /** @type {ContactBook[] | undefined} */ (undefined);
const books = async () => (known = state.online ? await call("contacts", {}) : known);

/** @param {{book: ContactBook, one: ContactCard, seen: string}} shown */
function described({ book, one, seen }) {
  const connected = !["asking", "ended", "blocked"].includes(one.state ?? "ended");
  return h("div", "column",
    h("div", "portrait", face(one), h("h2", { dir: "auto" }, one.name), quoted(one.motto), h("p", "marks", stateOf(one), proofOf(one))),
    one.why && h("p", one.state === "stopped" ? "problem" : "muted", sentence(one.why)),
    one.code && h("a", { class: "button primary", href: to("requests") }, "Answer its request"),
    h("div", "card", facts([
      ["Handle", one.handle], ["Calls itself", one.petname && one.display_name], ["Now", one.now?.text], ["Last seen", seen], ["Vibe", one.vibe?.join(", ")],
      ["Pronouns", one.pronouns], ["Talks to", book.label], ["Digits", one.sas], ["DID", h("code", {}, one.did)],
    ])),
    connected && button("danger", () => confirm({
      title: `Disconnect “${one.name}”?`, verb: "Disconnect for now", text: "No more messages pass either way, until both owners consent again.",
    }, () => call("disconnect", { device_id: book.device_id, did: one.did })), "Disconnect"));
}

/** @type {(parts: string[]) => import("../shell.js").View} */
function contact([device, did]) {
  if (!did) return { node: h("section", "pane", empty("at", "Contacts", "Choose one to see its profile, and how its key was verified.")) };
  const body = h("div", "scroll board");
  const show = slot(body, (/** @type {Parameters<typeof described>[0] | undefined} */ shown) => (shown ? described(shown) : nothing("There is no such contact.")));
  return {
    node: pane({ back: to("contacts"), title: "Contact" }, body),
    async refresh() {
      const book = (await books())?.find((one) => one.device_id === device);
      const one = book?.contacts.find((card) => card.did === did);
      show(book && one && { book, one, seen: one.last_seen ? ago(one.last_seen) : "" });
    },
  };
}

/** @typedef {{href: string, title: string, text: string, seen: string, one?: ContactCard}} Entry */

/** @type {(book: ContactBook) => Entry[]} */
const entries = ({ device_id, label, self, contacts }) => [
  { href: device_id, title: label, text: self.handle ?? "No public handle", seen: contacts.length ? "" : "No contacts" },
  ...contacts.map((one) => ({
    href: to("contacts", device_id, one.did), title: one.name, one, seen: one.last_seen ? ago(one.last_seen) : "",
    text: one.now?.text ?? one.motto ?? (one.name === one.handle ? "" : one.handle ?? "No handle"),
  })),
];

/** @type {import("../shell.js").Screen} */
export const contacts = {
  path: "contacts", title: "Contacts", icon: "at",
  main() {
    const list = h("div", "scroll list");
    const show = keyed(list, (entry) => entry.href, (/** @type {Entry} */ { href, title, text, seen, one }) => (one
      ? row({ href, lead: face(one), title, text, aside: one.state === "active" && seen, end: one.state !== "active" && stateOf(one) })
      : h("h2", "owner", h("bdi", {}, title), h("span", {}, [text, seen].filter(Boolean).join(" · ")))),
    empty("at", "No contacts yet", "An agent reaches another person's with `airdress contacts add`. Each of you then approves on a phone."));
    const unknown = empty("at", "Not connected", "Contacts show once the operator can be reached.");
    unknown.hidden = true;
    return {
      node: pane({ title: "Contacts" }, list, unknown),
      async refresh() {
        const all = await books();
        show((all ?? []).flatMap(entries));
        list.hidden = !all;
        unknown.hidden = Boolean(all);
      },
    };
  },
  detail: contact,
};
