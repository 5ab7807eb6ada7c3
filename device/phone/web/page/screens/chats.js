// The list of conversations.

import { h, keyed } from "../dom.js";
import { brief } from "../format.js";
import { avatar, button, empty, field, form, iconButton, pane, row, sheet, to } from "../parts.js";
import { call, state } from "../phone.js";
import { excerpt } from "../timeline.js";
import { agentsOf, conversation, members } from "./conversation.js";

function begin() {
  const dialog = sheet("New chat", form("Start", async ({ title }) => {
    const id = await call("start_conversation", { title });
    dialog.close();
    location.hash = to("chats", id);
  }, field("Title", "title", { autofocus: true, placeholder: "What is it about?" })));
}

/** @param {Conversation} chat */
function summary(chat) {
  const { last } = chat;
  const said = last && `${last.from_role === "phone" ? "You" : last.from_session ?? last.from}: ${excerpt(last.text)}`;
  return {
    id: chat.conversation_id, title: chat.title, when: last && brief(last.at), unread: chat.unread ? `${chat.unread}${chat.more_unread ? "+" : ""}` : "",
    text: said ?? (agentsOf(chat).length ? "No messages yet" : "No agent yet"),
  };
}

/** @type {import("../shell.js").Screen} */
export const chats = {
  path: "chats", title: "Chats", icon: "chat",
  badge: () => state.conversations.filter((chat) => chat.unread).length,
  main() {
    const list = h("div", "scroll list");
    const show = keyed(list, (chat) => chat.id, (/** @type {ReturnType<typeof summary>} */ chat) => row({
      href: to("chats", chat.id), lead: avatar(chat.title), title: chat.title, aside: chat.when, text: chat.text,
      end: chat.unread && h("span", "badge", chat.unread, h("span", "unseen", " unread")),
    }), empty("chat", "No chats yet", "Start one and add an agent. Only its members can read it.", button("primary", begin, "Start a chat")));
    const add = iconButton("plus", "New chat", begin);
    add.classList.add("floating");
    return { node: pane({ title: "Chats", actions: [add] }, list), refresh: () => show(state.conversations.map(summary)) };
  },
  detail([id, part]) {
    if (!id) return { node: h("section", "pane idle", empty("lock", "Encrypted end to end", "Pick a chat, or start one.")) };
    return part === "members" ? members(id) : conversation(id);
  },
};
