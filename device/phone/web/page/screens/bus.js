// The bus: its topics, and an overview of who is on it and what they hold.

import { h, keyed } from "../dom.js";
import { ago, brief, count, sentence } from "../format.js";
import { avatar, button, card, field, form, iconButton, nothing, pane, pill, row, sheet, to, verbatim } from "../parts.js";
import { call, look, state } from "../phone.js";
import { excerpt } from "../timeline.js";
import { claimList, direct, entryOf, thread, topic, topicDetails } from "./topic.js";

/** @import { View } from "../shell.js" */

const seenKey = `alerts seen ${location.pathname.replace(/[^/]*$/, "")}`;
const newAlerts = () => state.alerts.filter(({ at }) => Date.parse(at) > Number(localStorage.getItem(seenKey))).length;

/** @param {string} [session] who gets it; otherwise a topic does */
function write(session) {
  const once = crypto.randomUUID();
  const dialog = sheet(session ? `Message ${session.split("@")[0]}` : "Post to a topic", form("Send", async ({ topic, text }) => {
    await call("post", { topic, to_session: session, text, once });
    dialog.close();
    location.hash = session ? to("bus", "direct") : to("bus", "topic", topic.trim().toLowerCase());
  }, !session && field("Topic", "topic", { ...verbatim, value: "general" }), field("Message", "text", { autofocus: true })));
}

/** @returns {View} */
function overview() {
  const [sessions, alerts] = [h("div"), h("div")];
  const claims = claimList();
  const unknown = nothing("");
  const showSessions = keyed(sessions, (one) => one.id, (/** @type {Session} */ one) => row({
    lead: h("span", "present", avatar(one.name)), title: one.name, text: [one.device, ...one.topics.map((name) => `#${name}`)].join(" · "),
    end: iconButton("direct", `Message ${one.name}`, () => write(one.id)),
  }), unknown);
  const showAlerts = keyed(alerts, (one) => one.message, (/** @type {{message: string, when: string}} */ one) =>
    h("div", "alert", h("p", {}, sentence(one.message)), h("p", "muted small", one.when)), nothing("None. Everything that this phone has received passed its checks."));
  const seen = button("small", () => {
    localStorage.setItem(seenKey, String(Math.max(...state.alerts.map(({ at }) => Date.parse(at)))));
    look();
  }, "Mark as seen");
  const alarm = card("Security alerts", alerts, seen);
  return {
    node: pane({ back: to("bus"), title: "Overview", subtitle: state.name },
      h("div", "scroll board", h("div", "cards", card("Live sessions", sessions), card("Claims", claims.node), alarm))),
    async refresh() {
      showAlerts(state.alerts.map(({ at, message }) => ({ message, when: ago(at) })));
      seen.hidden = !alarm.classList.toggle("alarm", newAlerts() > 0);
      unknown.textContent = state.online ? "No session is on the bus. One joins when an editor starts." : "Not known while offline.";
      await claims.refresh();
      showSessions(await call("sessions", {}));
    },
  };
}

/** @type {import("../shell.js").Screen} */
export const bus = {
  path: "bus", title: "Bus", icon: "bus",
  badge: newAlerts,
  usual: () => "overview",
  main() {
    const [top, rows] = [h("div"), h("div")];
    const draw = (/** @type {{href: string, title: string, symbol: import("../icons.js").Icon, text: string, when?: string, flag?: string}} */ one) =>
      row({ href: one.href, lead: avatar(one.title, one.symbol), title: one.title, aside: one.when, text: one.text, end: one.flag && pill(one.flag, "warn") });
    const [showTop, showTopics] = [keyed(top, (one) => one.href, draw), keyed(rows, (one) => one.href, draw)];
    /** @type {Map<string, {seq: number, post: Post | null}>} */
    const ends = new Map();
    /** @type {(name: string, seq: number) => Promise<{text: string, when?: string}>} */
    async function latest(name, seq) {
      if (ends.get(name)?.seq !== seq) ends.set(name, { seq, post: await call("last_post", { topic: name }) });
      const post = ends.get(name)?.post;
      const entry = post && entryOf(post);
      return entry?.at ? { text: entry.note ?? `${entry.from}: ${excerpt(entry.text ?? "")}`, when: brief(entry.at) } : { text: seq ? "Nothing recent" : "Nothing yet" };
    }
    let present = "";
    const add = iconButton("plus", "Post to a topic", () => write());
    add.classList.add("floating");
    return {
      node: pane({ title: "Bus", actions: [add] }, h("div", "scroll list", top, h("h2", "heading", "Topics"), rows)),
      async refresh() {
        const [topics, claims, mail] = await Promise.all([call("topics", {}), call("claims", {}), latest("#direct", NaN)]);
        const summary = () => showTop([
          { href: to("bus", "overview"), title: "Overview", symbol: "bus", text: present + count(claims.length, "claim"), flag: newAlerts() ? count(newAlerts(), "alert") : "" },
          { href: to("bus", "direct"), title: "Direct messages", symbol: "direct", ...mail },
        ]);
        summary();
        showTopics(await Promise.all(topics.map(async ({ name, visibility, last_seq }) => ({
          href: to("bus", "topic", name), title: name, symbol: /** @type {const} */ ("hash"), flag: visibility === "open" ? "open" : "", ...(await latest(name, last_seq)),
        }))));
        present = state.online ? `${count((await call("sessions", {})).length, "live session")} · ` : "";
        summary();
      },
    };
  },
  detail([kind, name, part, id]) {
    if (kind === "direct") return name ? thread(to("bus", "direct"), "Direct messages", name) : direct();
    if (kind !== "topic" || !name) return overview();
    if (part === "thread" && id) return thread(to("bus", "topic", name), `#${name}`, id);
    return part === "details" ? topicDetails(name) : topic(name);
  },
};
