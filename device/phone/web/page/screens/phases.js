// What shows in place of the tabs while the phone cannot be used, or has one more question.

import { h, slot } from "../dom.js";
import { icon } from "../icons.js";
import { unsubscribe } from "../notifications.js";
import { button, command, confirm, explain, form, spelled } from "../parts.js";
import { call, state } from "../phone.js";

/** @import { Child } from "../dom.js" */
/** @import { View } from "../shell.js" */

/** @type {(symbol: import("../icons.js").Icon, title: string, text: Child, ...content: Child[]) => HTMLElement} */
const notice = (symbol, title, text, ...content) =>
  h("div", "stack", h("span", "halo", icon(symbol)), h("h1", {}, title), h("p", "muted", text), ...content);

/** @type {(content: HTMLElement) => View} */
const alone = (content) => ({ node: h("main", "solo", content) });

/** Asks, and then deletes the phone from this browser. */
export const erase = () => confirm({
  title: "Remove this phone?", verb: "Remove",
  text: "Its keys and its chat history are deleted from this browser. Revoke it on another phone too. If it is your only one, you will need the recovery code to get back in.",
}, async () => {
  await call("erase", {});
  await unsubscribe();
});

const reload = () => button("primary", () => location.reload(), "Reload");

/** @returns {View} */
export function waiting() {
  const node = h("main", { class: "solo", "aria-live": "polite" });
  const show = slot(node, (/** @type {Pick<Overview, "code" | "problem">} */ { code, problem }) => {
    if (!code) {
      return problem ? notice("alert", "Not paired", explain(problem), button("primary", erase, "Start over")) : notice("phone", "One moment", "Connecting to the operator…");
    }
    return notice("shield", "Approve this phone", "On one of your phones, check that the request shows this code, and approve it.", spelled(code),
      h("p", "muted small", "With the terminal phone:"), command(`airdress-agent phone approve ${code}`),
      problem ? h("p", "problem", explain(problem)) : h("p", "pending", "Waiting for approval"), button("plain", erase, "Cancel"));
  });
  return { node, refresh: () => show({ code: state.code, problem: state.problem }) };
}

export function retire() {
  const terminal = state.retirable;
  return alone(notice("check", "This phone is paired",
    `${terminal.map(({ label }) => `“${label}”`).join(" and ")} can still approve devices, and so can any program that gets at its keys. Retire it, so that approving takes this phone.`,
    form("Retire the terminal phone", async () => {
      for (const { device_id } of terminal) await call("revoke", { device_id });
      await call("settle", {});
    }, h("label", "tick", h("input", { type: "checkbox", required: true }), "I have my recovery code, in case I lose this phone")),
    button("plain", () => call("settle", {}), "Keep both")));
}

/** @returns {View} */
export function stopped() {
  const node = h("main", "solo");
  const show = slot(node, (/** @type {Standing} */ standing) => notice("lock", `This phone is ${standing}`,
    standing === "suspended" ? "It can neither write nor read anything new until another phone resumes it." : "It can neither write nor read anything new. Remove it, and pair again if you want it back.",
    button("danger", erase, "Remove it from this browser")));
  return { node, refresh: () => show(state.standing) };
}

export const broken = () =>
  alone(notice("alert", "This phone does not open", explain(state.problem), reload(), button("plain", erase, "Remove it from this browser")));

/** @param {unknown} error */
export const failed = (error) => alone(notice("alert", "The app cannot run", explain(error), reload()));

/** @param {() => void} takeOver */
export const elsewhere = (takeOver) =>
  alone(notice("copy", "Open in another tab", "A phone runs in one tab at a time.", button("primary", takeOver, "Use it here")));
