// One conversation, and who holds it.

import { composer } from "../composer.js";
import { h, keyed, slot } from "../dom.js";
import { icon } from "../icons.js";
import { avatar, button, card, empty, facts, nothing, pane, report, row, to } from "../parts.js";
import { call, look, state } from "../phone.js";
import { timeline } from "../timeline.js";

/** @import { View } from "../shell.js" */

/** @param {string} id */
const find = (id) => state.conversations.find((chat) => chat.conversation_id === id);

/** @param {Conversation} chat */
export const agentsOf = (chat) => chat.members.filter(({ role }) => role === "agent");

/** @type {(line: Line) => import("../timeline.js").Entry} */
function entryOf({ seq, message, problem }) {
  if (!message) return { seq, problem };
  const mine = message.from_role === "phone";
  const sender = mine ? { from: "You", where: message.from_self ? undefined : `on ${message.from}` }
    : { from: message.from_session ?? message.from, where: message.from_session && `on ${message.from}` };
  return { seq, id: message.message_id, at: message.at, mine, text: message.text, replyTo: message.reply_to, ...sender };
}

/** @type {(conversation_id: string) => View} */
export function conversation(conversation_id) {
  const [lead, title, subtitle, hint] = [h("span"), h("span"), h("span"), h("div")];
  const box = composer(conversation_id, "Message", (said) => call("send", { conversation_id, ...said }));
  const log = timeline({
    async read(part) {
      const stretch = await call("messages", { conversation_id, ...part });
      return { ...stretch, entries: stretch.entries.map(entryOf) };
    },
    empty: empty("lock", "No messages yet", "Only this chat's members can read what is said here, and only from when they were added."),
    reply: box.answer,
    seen: (through) => call("mark_read", { conversation_id, through }).then(() => look(), report),
  });
  const membersLink = to("chats", conversation_id, "members");
  const showLead = slot(lead, (/** @type {string} */ name) => avatar(name));
  const showHint = slot(hint, (/** @type {{active: boolean, agents: number}} */ { active, agents }) => {
    if (!active) return h("p", "hint", "This phone is not in this chat.");
    return h("p", { class: "hint", hidden: agents > 0 }, "No agent would read this. ", h("a", { href: membersLink }, "Add an agent"));
  });
  const people = h("a", { class: "round", href: membersLink, "aria-label": "Members", title: "Members" }, icon("people"));
  const node = pane({ back: to("chats"), lead, title, subtitle, actions: [people] }, log.node, hint, box.node);
  node.addEventListener("sent", log.toEnd);
  return {
    node,
    refresh() {
      const chat = find(conversation_id);
      const agents = chat ? agentsOf(chat).map(({ label }) => label) : [];
      title.textContent = chat?.title ?? "Chat";
      subtitle.textContent = agents.join(", ") || "No agent yet";
      showLead(title.textContent);
      showHint({ active: Boolean(chat?.active), agents: agents.length });
      box.node.hidden = !chat?.active;
      box.refresh();
      return chat && log.refresh();
    },
  };
}

/** @type {(conversation_id: string) => View} */
export function members(conversation_id) {
  const [subtitle, inside, outside] = [h("span"), h("div"), h("div")];
  /** @type {(device: Device, verb?: "assign" | "unassign") => HTMLElement} */
  const draw = ({ device_id, label, role, harness }, verb) => row({
    lead: avatar(label, role === "phone" ? "phone" : "machine"), title: label, text: device_id === state.device_id ? "This phone" : harness || (role === "phone" ? "Terminal phone" : "Agent"),
    end: verb && button({ class: `button small${verb === "assign" ? " primary" : ""}`, "aria-label": `${verb === "assign" ? "Add" : "Remove"} ${label}` },
      () => call(verb, { conversation_id, device_id }), verb === "assign" ? "Add" : "Remove"),
  });
  const showInside = keyed(inside, (one) => one.device_id, (/** @type {Device} */ one) => draw(one, one.role === "agent" ? "unassign" : undefined));
  const showOutside = keyed(outside, (one) => one.device_id, (/** @type {Device} */ one) => draw(one, "assign"), nothing("No other agent is approved. Add a machine under Devices."));
  return {
    node: pane({ back: to("chats", conversation_id), title: "Members", subtitle }, h("div", "scroll board", h("div", "column",
      card("In this chat", inside), card("Other agents", outside),
      h("p", "muted small", "An agent reads nothing from before it is added, and nothing after it is removed."),
      h("div", "card", facts([["Chat's id", h("code", {}, conversation_id)]]))))),
    async refresh() {
      const chat = find(conversation_id);
      subtitle.textContent = chat?.title ?? "";
      showInside(chat?.members ?? []);
      showOutside((await call("devices", {})).filter(({ device_id, role, standing }) =>
        role === "agent" && ["approved", "renewal_due"].includes(standing) && !chat?.members.some((one) => one.device_id === device_id)));
    },
  };
}
