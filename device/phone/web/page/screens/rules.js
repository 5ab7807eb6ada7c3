// What the owner lays down: who can read a topic, who follows it, and the secret check.

import { h, slot } from "../dom.js";
import { button, card, confirm, facts, form, sheet } from "../parts.js";
import { call } from "../phone.js";

/** @import { Attributes } from "../dom.js" */
/** @import { View } from "../shell.js" */

/** @type {Record<string, string>} */
const subscriptions = { "": "Sessions that choose it", default: "Every session, until it leaves", mandatory: "Every session, always" };

/** @type {(label: string, attributes: Attributes) => HTMLElement} */
const option = (label, attributes) => h("label", "tick", h("input", attributes), h("bdi", {}, label));

/** @type {(agents: Listener[], by: "listed" | "permanent") => HTMLElement} */
const ticks = (agents, by) => h("div", {}, ...agents.map((one) => option(one.label, { type: "checkbox", name: one.device_id, checked: one[by] })));

/** @type {(topic: string, audience: Audience) => void} */
function restrict(topic, { agents }) {
  const dialog = sheet(`Who can read #${topic}`, form("Restrict to these", async (ticked) => {
    await call("restrict", { topic, device_ids: Object.keys(ticked) });
    dialog.close();
  }, h("p", "muted", "The topic gets a new key, for your phones and these agents. One that you add reads all that the topic retains."), ticks(agents, "listed")));
}

/** @type {(topic: string, audience: Audience) => void} */
function subscribe(topic, { agents, subscription }) {
  const dialog = sheet(`Who follows #${topic}`, form("Save", async ({ subscription, ...ticked }) => {
    await call("subscribe", { topic, subscription, device_ids: Object.keys(ticked) });
    dialog.close();
  },
  h("div", {}, ...Object.entries(subscriptions).map(([value, label]) => option(label, { type: "radio", name: "subscription", value, checked: value === subscription }))),
  h("p", "muted", "Besides, every session of these agents, always:"), ticks(agents.filter((one) => one.listed), "permanent")));
}

/** @param {string} topic */
const lift = (topic) => confirm({
  title: `Let every agent into #${topic}?`, verb: "Lift the restriction", text: "Every agent, now and to come, will be able to read all that the topic retains.",
}, () => call("unrestrict", { topic }));

/** @type {(topic: string) => View} */
export function audience(topic) {
  const body = h("div");
  const show = slot(body, (/** @type {Audience} */ now) => {
    const labels = (/** @type {"listed" | "permanent"} */ by) => now.agents.filter((one) => one[by]).map((one) => one.label);
    return h("div", "stack", facts([
      ["Readers", now.restricted ? ["Your phones", ...labels("listed")].join(", ") : "Every device"],
      ["Followed by", subscriptions[now.subscription]], ["Permanent for", labels("permanent").join(", ")],
    ]), h("div", "choices", button("", () => restrict(topic, now), "Restrict"), button("", () => subscribe(topic, now), "Subscriptions")),
    now.restricted && button("plain", () => lift(topic), "Let every agent in"));
  });
  return { node: card("Audience", body), refresh: async () => show(await call("audience", { topic })) };
}

const allowSecrets = () => confirm({
  title: "Switch the secret check off?", verb: "Switch it off", text: "Any session can then post keys and tokens, which every reader keeps for days.",
}, () => call("check_secrets", { on: false }));

/** @returns {View} */
export function secretCheck() {
  const body = h("div");
  const show = slot(body, (/** @type {boolean} */ on) => h("div", "stack",
    h("p", on ? "muted" : "warning", on ? "Every device refuses to write private keys, tokens and passwords." : "Off: devices write whatever they are given."),
    on ? button("", allowSecrets, "Switch off") : button("", () => call("check_secrets", { on: true }), "Switch on")));
  return { node: card("Secret check", body), refresh: async () => show(await call("checks_secrets", {})) };
}
