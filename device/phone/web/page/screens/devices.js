// Who belongs, and the means to add and to stop a device.

import { drawing, h, keyed, slot } from "../dom.js";
import { ago, date, left } from "../format.js";
import { avatar, button, command, confirm, copy, facts, iconButton, nothing, pane, pill, row, sheet, to } from "../parts.js";
import { call, state } from "../phone.js";
import { aircCard, aircOf } from "./airc.js";
import { profileCard } from "./onboarding.js";
import { settings } from "./settings.js";

/** @type {Partial<Record<Standing, [string, "good" | "warn" | "bad"]>>} */
const standings = {
  approved: ["Approved", "good"], renewal_due: ["Renewal due", "warn"], expired: ["Expired", "bad"], suspended: ["Suspended", "warn"], revoked: ["Revoked", "bad"],
};

/** @param {Device} device */
const standingOf = ({ standing }) => pill(standings[standing]?.[0] ?? standing, standings[standing]?.[1]);

/** @param {Device} device */
function described(device) {
  const active = device.last_active ? `Last active ${ago(device.last_active)}` : "";
  return { ...device, last_active: undefined, presence: device.online ? "Online" : active || (state.online ? "Offline" : "Not known while offline") };
}

/** @typedef {ReturnType<typeof described>} Described */

/** @param {Device} device */
const portrait = ({ label, role, online }) => h("span", online ? "present" : "", avatar(label, role === "phone" ? "phone" : "machine"));

async function invite() {
  const { link, qr } = await call("link", { app: new URL(".", location.href).href });
  const outline = qr.flatMap((line, y) => line.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  sheet("Add a device", h("p", "muted", "This link works once, within an hour. On the machine, run:"),
    command(`airdress auth login '${link}' && airdress-agent device join`),
    h("p", "muted", "For a further phone, scan the code or paste the link into its app."),
    h("div", { role: "img", "aria-label": "The link as a QR code" }, drawing("qr", `-4 -4 ${qr.length + 8} ${qr.length + 8}`, outline)),
    button("", () => copy(link), "Copy the link"));
}

/** @param {Described} device */
function controls({ device_id, label, standing }) {
  if (standing === "revoked") return h("p", "muted small", "A revoked device can neither write nor read anything new. Its machine can join again as a new one.");
  const suspended = standing === "suspended";
  return h("div", "stack",
    h("div", "choices", button("", () => call(suspended ? "resume" : "suspend", { device_id }), suspended ? "Resume" : "Suspend"),
      button("danger", () => confirm({
        title: `Revoke “${label}”?`, verb: "Revoke for good", text: "It is cut off at once, and the keys that it shared are replaced. This cannot be undone.",
      }, () => call("revoke", { device_id })), "Revoke")),
    h("p", "muted small", "Either cuts it off at once. A suspension can be ended; a revocation is for good."));
}

/** @type {(id: string) => import("../shell.js").View} */
function device(id) {
  const body = h("div", "scroll board");
  const show = slot(body, (/** @type {{one?: Described, profile: Profile, airc?: AIRCAccount}} */ { one, profile, airc }) => (one ? h("div", "column",
    h("div", "portrait", portrait(one), h("h2", { dir: "auto" }, one.label), standingOf(one)),
    h("div", "card", facts([
      ["Connection", one.presence], ["Role", one.role === "phone" ? "Phone" : "Agent"], ["Harness", one.harness],
      ["Approved until", one.expires_at && `${date(one.expires_at)} (${left(one.expires_at)})`], ["Id", h("code", {}, one.device_id)],
    ])), profileCard(profile), aircCard(airc), controls(one)) : nothing("The roster has no such device.")));
  return {
    node: pane({ back: to("devices"), title: "Device" }, body),
    async refresh() {
      const one = (await call("devices", {})).map(described).find(({ device_id }) => device_id === id);
      show({ one, profile: one ? await call("profile", { device_id: id }) : {}, airc: await aircOf(id) });
    },
  };
}

/** @type {import("../shell.js").Screen} */
export const devices = {
  path: "devices", title: "Devices", icon: "machine",
  main() {
    const list = h("div", "scroll list");
    const show = keyed(list, (one) => one.device_id, (/** @type {Described} */ one) => row({
      href: to("devices", one.device_id), lead: portrait(one), title: one.label, end: one.standing !== "approved" && standingOf(one),
      text: one.device_id === state.device_id ? "This phone · Settings" : [one.presence, one.harness].filter(Boolean).join(" · "),
    }));
    const rank = (/** @type {Device} */ one) => (one.device_id === state.device_id ? 0 : one.standing === "revoked" ? 2 : 1);
    const add = iconButton("plus", "Add a device", invite);
    add.classList.add("floating");
    return {
      node: pane({ title: "Devices", actions: [add] }, list),
      refresh: async () => show((await call("devices", {})).sort((a, b) => rank(a) - rank(b)).map(described)),
    };
  },
  usual: () => state.device_id,
  detail: ([id]) => (id === state.device_id ? settings() : device(id)),
};
