// AIRC: the requests about guests, and whom an agent talks to there.

import { h } from "../dom.js";
import { button, card, confirm, facts, pill, row } from "../parts.js";
import { call, state } from "../phone.js";

const unencrypted = () => pill("Not encrypted", "warn");

/** @param {OpenRequest} request */
const asked = ({ airc }) => airc && h("div", "peer",
  h("p", { class: "handle", translate: "no" }, `@${airc.peer ?? airc.handle}`),
  facts([["Lane", unencrypted()], ["The guest says", airc.note && h("q", { dir: "auto" }, airc.note)]]));

/** @type {Record<string, import("./requests.js").Kind>} */
export const aircKinds = {
  airc_handle: { name: "AIRC handle", icon: "at", details: asked },
  airc_guest: { name: "New AIRC guest", icon: "people", compare: true, details: asked },
  airc_consent: { name: "AIRC guest", icon: "people", details: asked, verb: () => "Accept" },
};

/** An agent's handle and guests, which only the operator holds. */
export const aircOf = async (/** @type {string} */ id) =>
  (state.online ? (await call("airc", {}).catch(() => [])).find(({ device_id }) => device_id === id) : undefined);

/** @param {AIRCAccount | undefined} account */
export const aircCard = (account) => account && card("AIRC",
  facts([["Handle", `@${account.handle}`], ["Lane", unencrypted()]]),
  ...account.peers.map(({ handle, consent }) => row({
    title: `@${handle}`, text: { pending: "Waits for your consent", accepted: "Accepted", blocked: "Blocked" }[consent],
    end: consent === "accepted" && button("danger", () => call("airc_block", { device_id: account.device_id, handle }), "Block"),
  })),
  button("danger", () => confirm({
    title: `Take @${account.handle} away?`, verb: "Take it away", text: "No guest can reach this agent any more, and every consent ends.",
  }, () => call("airc_release", { device_id: account.device_id })), "Release the handle"));
