// This phone.

import { h, slot } from "../dom.js";
import { notifications } from "../notifications.js";
import { avatar, button, card, facts, field, form, pane, sheet, to, verbatim } from "../parts.js";
import { call, state } from "../phone.js";
import { onboarding } from "./onboarding.js";
import { erase } from "./phases.js";
import { secretCheck } from "./rules.js";

/** @import { View } from "../shell.js" */

/** @type {(() => View)[]} Further cards. */
const sections = [notifications, onboarding, secretCheck];

function move() {
  const dialog = sheet("The operator has moved", form("Save and reconnect", async ({ operator }) => {
    await call("move", { operator });
    dialog.close();
    location.reload();
  }, field("Its address", "operator", { ...verbatim, inputmode: "url", value: state.operator })));
}

/** @returns {View} */
export function settings() {
  const about = h("div");
  const further = sections.map((make) => make());
  const show = slot(about, (/** @type {boolean} */ kept) => facts([
    ["Name", state.name], ["Operator", state.operator], ["Fingerprint", h("code", {}, state.fingerprint)],
    ["This phone's keys", kept ? "Kept until you remove them" : "The browser may delete them to make room. Install the app, and keep your recovery code."],
  ]));
  const column = h("div", "column",
    h("div", "portrait", avatar(state.label, "phone"), h("h2", { dir: "auto" }, state.label)),
    ...further.map(({ node }) => node), card("Airdress", about),
    h("div", "choices", button("", move, "Change operator"), button("danger", erase, "Remove phone")));
  // Cards grow as they load, and would move a button from under a finger. An operator that is away is not waited for.
  column.style.visibility = "hidden";
  const reveal = () => column.style.removeProperty("visibility");
  setTimeout(reveal, 400);
  return {
    node: pane({ back: to("devices"), title: "This phone" }, h("div", "scroll board", column)),
    async refresh() {
      show(await navigator.storage.persisted());
      await Promise.all(further.map((view) => view.refresh?.()));
      reveal();
    },
  };
}
