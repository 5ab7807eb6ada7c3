// The ways to become a phone: pairing, creating an airdress, and recovery.

import { fill, h } from "../dom.js";
import { button, command, copy, explain, facts, field, form, spelled, verbatim } from "../parts.js";
import { call } from "../phone.js";

/** @import { Child } from "../dom.js" */

const agent = navigator.userAgent;
const isApple = /iPhone|iPad/.test(agent) || (/Macintosh/.test(agent) && navigator.maxTouchPoints > 1);

function labelField() {
  const usual = /iPhone|iPad|Android/.exec(agent)?.[0] ?? `Browser on ${/Mac|Windows|Linux/.exec(agent)?.[0] ?? "a computer"}`;
  return field("Name of this phone", "label", { value: usual });
}

/** On iOS an installed app has storage of its own, so a phone that is paired in Safari stays there. */
function installFirst(link = "") {
  return isApple && !matchMedia("(display-mode: standalone)").matches && h("div", "callout",
    h("p", {}, h("strong", {}, "Install first. "), "Tap Share, then Add to Home Screen, and pair in that app. Safari forgets a site's keys after a week without a visit."),
    link && button("small", () => copy(link), "Copy the link for it"));
}

/**
 * @param {string} arrivedBy the link that led here, if one did
 * @returns {import("../shell.js").View}
 */
export function welcome(arrivedBy) {
  const node = h("main", "solo");

  /** @type {(title: string, text: string, ...content: Child[]) => void} */
  function step(title, text, ...content) {
    const heading = h("h1", { tabindex: -1 }, title);
    fill(node, h("div", "stack", h("img", { class: "logo", src: "icon.svg", alt: "" }), heading, h("p", "muted", text), ...content));
    heading.focus();
  }
  const back = () => button("plain", () => begin(), "Back");

  /** @param {unknown} [problem] */
  function begin(problem) {
    step("Your agents, in your pocket", "Approve their machines, chat with them and watch them share out work, encrypted end to end.", installFirst(),
      Boolean(problem) && h("p", { class: "problem", role: "alert" }, explain(problem)),
      form("Continue", ({ link }) => follow(link), field("Sign-in link or setup link", "link", { ...verbatim, inputmode: "url", placeholder: "Paste it here" })),
      h("p", "muted small", "This shows a sign-in link, with a QR code for your camera:"), command("airdress-agent phone link"),
      button("plain", recover, "Use a recovery code"));
  }

  /** @param {string} given a link, or what a QR code for this app holds */
  async function follow(given) {
    const link = new URLSearchParams(given.slice(given.indexOf("#") + 1)).get("pair") ?? given;
    const { operator, recovery_code } = await call("read_link", { link });
    const where = facts([["Operator", operator]]);
    if (!recovery_code) {
      return step("Pair this phone", "It will read your chats, and approve and revoke devices. One of your phones must agree first.", installFirst(link),
        form("Pair", ({ label }) => call("join", { link, label }), where, labelField()), back());
    }
    step("Create your airdress", "This is its recovery code: the only way back in if you lose your phones. It is shown only now. Write it down, and keep it away from your agents' machines.",
      installFirst(link), spelled(recovery_code), button("small", () => copy(recovery_code), "Copy the code"),
      form("Create", ({ name, label }) => call("found", { link, name, label, recovery_code }),
        where, field("Name of the airdress", "name", { value: "home" }), labelField(),
        h("label", "tick", h("input", { type: "checkbox", required: true }), "I have saved the recovery code")),
      back());
  }

  function recover() {
    step("Recover your airdress", "This becomes its only phone, and every other one is revoked. The bus is kept. Past chat is gone.", installFirst(),
      form("Recover", ({ operator, label, recovery_code }) => call("recover", { operator, label, recovery_code }),
        field("Recovery code", "recovery_code", { ...verbatim, placeholder: "Thirteen groups of four" }),
        field("Operator's address", "operator", { ...verbatim, inputmode: "url", placeholder: "https://operator.example.org" }), labelField()),
      back());
  }

  if (arrivedBy) follow(arrivedBy).catch(begin);
  else begin();
  return { node };
}
