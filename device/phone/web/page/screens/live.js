// One live conversation, which the owner watches, steers and stops.

import { composer } from "../composer.js";
import { h, keyed } from "../dom.js";
import { button, confirm, empty, pane, pill, row, to } from "../parts.js";
import { call } from "../phone.js";
import { timeline } from "../timeline.js";
import { statusPill, who } from "./card.js";
import { entryOf } from "./topic.js";

/** @type {(id: number) => import("../shell.js").View} */
export function live(id) {
  const [title, receipts, hint] = [h("span"), h("div", "receipts"), h("p", "hint")];
  const box = composer(`live ${id}`, "Steer the conversation", ({ text, once }) => call("step", { kind: "live", id, text, once }));
  const log = timeline({
    async read(part) {
      const stretch = await call("card_messages", { id, ...part });
      const entries = stretch.entries.map((post) => ({
        ...entryOf(post), where: post.owner ? undefined : `on ${post.item?.from_device}`, replyTo: undefined, thread: undefined,
      }));
      return { ...stretch, entries };
    },
    empty: empty("chat", "Nothing said yet", "The agents have been told. What you write here goes to all of them."),
    reply() {},
  });
  const showReceipts = keyed(receipts, (one) => one.session, (/** @type {Participant} */ { session, receipt, note }) =>
    row({ title: who(session), text: note, end: receipt ? statusPill(receipt) : pill("No receipt yet") }));
  const stop = button("small danger", () => confirm({
    title: "Stop the conversation?", verb: "Stop it", text: "The agents are told, and can write no more in it.",
  }, () => call("step", { kind: "live", id, status: "stopped" })), "Stop");
  stop.hidden = box.node.hidden = hint.hidden = true;
  const node = pane({ back: to("team"), title, subtitle: `Live conversation ${id}`, actions: [stop] }, receipts, log.node, hint, box.node);
  node.classList.add("unthreaded");
  node.addEventListener("sent", log.toEnd);
  return {
    node,
    async refresh() {
      const one = await call("card", { id });
      title.textContent = one?.title ?? "Live conversation";
      stop.hidden = box.node.hidden = one?.ended ?? true;
      hint.textContent = one?.awaits ? "The agents ask you to stop this conversation." : stop.hidden ? "This conversation is stopped." : "";
      hint.hidden = !hint.textContent;
      showReceipts(one?.participants ?? []);
      box.refresh();
      return one && log.refresh();
    },
  };
}
