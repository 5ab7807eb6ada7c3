// An agent's permission prompt. Its input is shown whole or not at all, and Allow always stands below the whole.

import { h } from "../dom.js";
import { count } from "../format.js";
import { form, sheet } from "../parts.js";

/** @param {Prompt} prompt */
function measure({ dir, input }) {
  const texts = input.map(({ name, value }) => name + value);
  const lines = texts.reduce((sum, text) => sum + text.split("\n").length, 0);
  const characters = texts.join("").length;
  // A card that a small screen cannot hold would show its buttons, and hide its start.
  return { lines, characters, long: lines + input.length > 8 || characters + dir.length > 320 };
}

/** @param {Prompt} prompt */
const whole = ({ dir, input }) => h("div", { class: "exact", translate: "no" },
  h("dl", {}, ...input.map(({ name, value }) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
  dir && h("p", "muted", `in ${dir}`));

/** Whether a request's card shows its input, and none of that is scrolled out of sight. */
function inSight(/** @type {string} */ code) {
  const input = document.getElementById(code)?.querySelector(".exact");
  const list = input?.closest(".scroll");
  return Boolean(input && list && input.getBoundingClientRect().top >= list.getBoundingClientRect().top);
}

/** @type {import("./requests.js").Kind} */
export const permission = {
  name: "Permission", icon: "lock",
  verb: ({ prompt }) => (prompt && measure(prompt).long ? "Read it" : "Allow once"),
  endings: { "Approved": "Allowed", "Approved elsewhere": "Allowed elsewhere", "Withdrawn": "Answered elsewhere" },
  details({ prompt, obstacle }) {
    if (!prompt || obstacle) return null;
    const { lines, characters, long } = measure(prompt);
    return long ? h("p", "callout", `Too long for a card: ${count(lines, "line")}, ${count(characters, "character")}. Read it whole to allow it.`) : whole(prompt);
  },
  async approve({ code, prompt, label }, grant) {
    if (!prompt || inSight(code)) return grant();
    const dialog = sheet(`${prompt.tool} on ${label}`, form("Allow once", async () => {
      await grant();
      dialog.close();
    }, whole(prompt), h("p", "muted small", "That is all of it.")));
    dialog.classList.add("wide", "reading");
  },
};
