// What a machine says of itself when it joins, and the string that the owner can ask of it.

import { h, slot } from "../dom.js";
import { button, card, command, confirm, facts, sheet } from "../parts.js";
import { call } from "../phone.js";

/** @param {Profile} [profile] */
export function profileFacts(profile = {}) {
  const { project, role, tools, interests, capabilities, notes } = profile;
  return Object.keys(profile).length > 0 && h("div", "profile", facts([
    ["Project", project], ["Role", role], ["Tools", tools?.join(", ")], ["Interests", interests?.join(", ")],
    ["Capabilities", capabilities?.join(", ")], ["Notes", notes],
  ]));
}

/**
 * The profile with which this phone approved a device, if it did.
 * @param {Profile} profile
 */
export const profileCard = (profile) => Object.keys(profile).length > 0 && card("In its own words", profileFacts(profile));

async function make() {
  const text = await call("require_onboarding", {});
  sheet("The onboarding string", h("p", "muted", "It is shown only now. A machine that is to join runs:"),
    command(`airdress-agent device join --onboarding-string ${text}`));
}

async function replace() {
  let wanted = false;
  await confirm({ title: "Replace the string?", verb: "Replace it", text: "Joins that carry the old one can no longer be approved. Approved devices are not affected." },
    () => (wanted = true));
  if (wanted) await make();
}

/** @returns {import("../shell.js").View} */
export function onboarding() {
  const body = h("div");
  const show = slot(body, (/** @type {boolean} */ required) => (required
    ? h("div", "stack", h("p", {}, "An agent's join must carry your onboarding string."),
      h("div", "choices", button("", () => call("waive_onboarding", {}), "Require none"), button("", replace, "New string")))
    : h("div", "stack", h("p", {}, "Any machine that you have signed in can ask to join."), button("", make, "Require an onboarding string"))));
  return { node: card("Joining", body), refresh: async () => show(await call("onboarding", {})) };
}
