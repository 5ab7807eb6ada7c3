// One topic: its items, a thread, and its claims, state and policy. The direct messages are shown like one.

import { composer } from "../composer.js";
import { fill, h, keyed, slot } from "../dom.js";
import { ago, count } from "../format.js";
import { icon } from "../icons.js";
import { avatar, button, card, confirm, countdown, empty, facts, nothing, pane, report, to } from "../parts.js";
import { call } from "../phone.js";
import { codeBlock } from "../prose.js";
import { timeline } from "../timeline.js";
import { audience } from "./rules.js";

/** @import { View } from "../shell.js" */
/** @import { Entry } from "../timeline.js" */

/** @type {(post: Post) => Entry} */
export function entryOf({ seq, item, problem, data, owner }) {
  if (!item) return { seq, problem };
  const from = owner ? "You" : item.from_session;
  const attested = item.signed_by !== "device-signed";
  if (item.kind !== "message") {
    const deed = item.kind === "ack" ? `marked a message ${item.action}` : `${item.action} ${item.kind === "policy" ? "the policy" : `“${item.name}”`}`;
    const extras = [item.kind === "handoff" && ` to ${item.to_session}`, item.content && `: ${item.content}`, attested && " (on the operator's word)"];
    return { seq, at: item.sent_at, note: `${from} ${deed}${extras.filter(Boolean).join("")}` };
  }
  return {
    seq, id: item.id, at: item.sent_at, from, mine: owner, text: item.content, data, replyTo: item.in_reply_to,
    where: [!owner && `on ${item.from_device}`, item.to_session && `to ${item.to_session}`].filter(Boolean).join(" "),
    warning: attested ? "Unsigned: on the operator's word" : undefined,
    thread: item.topic === "#direct" ? to("bus", "direct", item.id) : to("bus", "topic", item.topic, "thread", item.id),
  };
}

/**
 * @param {Parameters<typeof pane>[0]} bar
 * @param {object} source
 * @param {(part: Part) => Promise<Stretch<Post>>} source.read
 * @param {ReturnType<typeof composer>} source.box
 * @param {HTMLElement} source.none
 * @param {boolean} [source.inThread]
 */
function posts(bar, { read, box, none, inThread }) {
  const log = timeline({
    async read(part) {
      const stretch = await read(part);
      return { ...stretch, entries: stretch.entries.map((post) => ({ ...entryOf(post), ...(inThread && { thread: undefined }) })) };
    },
    empty: none, reply: box.answer,
  });
  const node = pane(bar, log.node, box.node);
  node.addEventListener("sent", log.toEnd);
  return {
    node,
    refresh() {
      box.refresh();
      return log.refresh();
    },
  };
}

/** @type {Record<string, string>} */
const visibilities = { open: "Open: the operator can read it", sealed: "Sealed", restricted: "Restricted" };

/** @param {string} name */
const policyOf = async (name) => (await call("topics", {})).find((one) => one.name === name);

/** @type {(name: string) => View} */
export function topic(name) {
  const subtitle = h("span");
  const details = h("a", { class: "round", href: to("bus", "topic", name, "details"), "aria-label": "Claims, state and policy", title: "Claims, state and policy" }, icon("info"));
  const view = posts({ back: to("bus"), lead: avatar(name, "hash"), title: name, subtitle, actions: [details] }, {
    read: (part) => call("items", { topic: name, ...part }),
    box: composer(`topic ${name}`, `Post to #${name}`, (said) => call("post", { topic: name, ...said })),
    none: empty("hash", "Nothing here yet", "Sessions that follow this topic get what you post. Write `@name` to call on one."),
  });
  return {
    node: view.node,
    async refresh() {
      await view.refresh();
      const visibility = (await policyOf(name))?.visibility ?? "sealed";
      subtitle.className = visibility === "open" ? "warning" : "";
      subtitle.textContent = visibilities[visibility];
    },
  };
}

/** @returns {View} */
export function direct() {
  const box = composer("direct", "Reply", (said) => call("post", said));
  box.node.classList.add("replies");
  return posts({ back: to("bus"), lead: avatar("Direct messages", "direct"), title: "Direct messages", subtitle: "Between sessions; your phones read them too" }, {
    read: (part) => call("items", { topic: "#direct", ...part }), box,
    none: empty("direct", "No direct messages", "To write to a session, pick it in the overview."),
  });
}

/** @type {(back: string, subtitle: string, id: string) => View} */
export const thread = (back, subtitle, id) => posts({ back, title: "Thread", subtitle }, {
  read: (part) => call("thread", { id, ...part }), inThread: true,
  box: composer(`thread ${id}`, "Reply in the thread", (said) => call("post", { ...said, reply_to: said.reply_to ?? id })),
  none: empty("hash", "This thread is gone", "Its topic keeps items only for a while."),
});

/** @param {string} [within] a topic; otherwise all */
export function claimList(within) {
  const node = h("div");
  const show = keyed(node, (claim) => `${claim.topic} ${claim.name}`, (/** @type {Claim} */ { topic, name, token, ...claim }) => h("div", "row claim",
    h("span", "lines", h("bdi", "title", name), h("span", "text", `${claim.holder_session} on ${claim.holder_device}${within ? "" : ` · #${topic}`}`),
      claim.paths && h("code", "text", claim.paths.join(" "))),
    countdown(claim.expires_at),
    button({ class: "button small", "aria-label": `Break ${name}` }, () => confirm({
      title: `Break “${name}”?`, verb: "Break the claim",
      text: `${claim.holder_session} is told that it has lost the claim, and its writes that depend on it are refused. Another session can then take it.`,
    }, () => call("break_claim", { topic, name, token })), "Break")), nothing("Nothing is claimed."));
  return { node, refresh: async () => show((await call("claims", {})).filter((claim) => !within || claim.topic === within)) };
}

/** @type {(name: string) => View} */
export function topicDetails(name) {
  const [keys, rules] = [h("div"), h("div")];
  const [claims, readers] = [claimList(name), audience(name)];
  /** @type {Set<string>} */
  const unfolded = new Set();
  const showKeys = keyed(keys, (one) => one.key, (/** @type {StateKey & {when: string}} */ { key, version, writer, when }) => {
    const value = h("div");
    const node = h("details", { open: unfolded.has(key) },
      h("summary", "row", h("span", "lines", h("bdi", "title", key), h("span", "text", `Version ${version} · ${writer} · ${when}`)), icon("down")), value);
    node.addEventListener("toggle", () => {
      if (!node.open) return unfolded.delete(key);
      unfolded.add(key);
      call("value", { topic: name, key }).then((json) => fill(value, codeBlock(json, "value")), report);
    });
    return node;
  }, nothing("No key has a value."));
  const showRules = slot(rules, (/** @type {Topic | undefined} */ policy) => (policy ? facts([
    ["Visibility", visibilities[policy.visibility]],
    ["Writers", policy.require_device_signature ? "Approved devices" : "Also hosted assistants, unsigned"],
    ["Items are kept for", count(policy.retention_hours, "hour")],
  ]) : nothing("The topic holds nothing yet.")));
  return {
    node: pane({ back: to("bus", "topic", name), title: "Details", subtitle: `#${name}` },
      h("div", "scroll board", h("div", "column", card("Claims", claims.node), card("State", keys), card("Policy", rules), readers.node))),
    async refresh() {
      await claims.refresh();
      showKeys((await call("keys", { topic: name })).map((one) => ({ ...one, when: one.written_at ? ago(one.written_at) : "" })));
      showRules(await policyOf(name));
      await readers.refresh?.();
    },
  };
}
