// Where the owner writes. What was not acknowledged comes back into the box.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { explain, iconButton } from "./parts.js";
import { look, state } from "./phone.js";
import { excerpt } from "./timeline.js";

/** @import { Entry } from "./timeline.js" */

/** @type {Map<string, ReturnType<typeof make>>} One for each place, so that a draft and a send under way outlast a look at another screen. */
const composers = new Map();
const hasKeyboard = matchMedia("(pointer: fine)");

/**
 * @param {string} place
 * @param {string} prompt
 * @param {(said: Saying) => Promise<unknown>} send the same for each use of a place
 */
export function composer(place, prompt, send) {
  const made = composers.get(place) ?? make(prompt, send);
  composers.set(place, made);
  return made;
}

/**
 * @param {string} prompt
 * @param {(said: Saying) => Promise<unknown>} send
 */
function make(prompt, send) {
  /** @type {Entry | undefined} */
  let answering;
  /** @type {Saying | undefined} The last that failed. Sent again unchanged, it cannot land twice. */
  let unsure;
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  let sending = 0;
  const quote = h("div", { class: "answering", hidden: true });
  const problem = h("p", { class: "problem", role: "alert" });
  const box = h("textarea", { rows: 1, placeholder: prompt, "aria-label": prompt, dir: "auto", autofocus: hasKeyboard.matches, oninput: refresh, onkeydown });
  // Pressing it must not take the focus, or a phone's keyboard would close.
  const go = h("button", { class: "round send", "aria-label": "Send", onmousedown: (event) => event.preventDefault() }, icon("send"));
  const node = h("form", { class: "composer", onsubmit }, problem, quote, h("div", "writing", box, go));

  function refresh() {
    go.disabled = !state.online || !box.value.trim();
    go.ariaBusy = sending ? "true" : null;
    box.placeholder = state.online ? prompt : "You can send once you are online";
    // The form keeps its height while the box is measured, or the messages above would jump.
    node.style.minHeight = `${node.offsetHeight}px`;
    box.style.height = "auto";
    if (box.value) box.style.height = `${box.scrollHeight}px`;
    node.style.minHeight = "";
  }

  /** @param {Entry} [entry] */
  function answer(entry) {
    answering = entry;
    quote.hidden = !entry;
    fill(quote, entry && h("div", "quote", h("b", {}, entry.from), h("span", {}, excerpt(entry.text ?? ""))), iconButton("close", "Do not reply", () => answer()));
    if (entry) box.focus();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Escape") answer();
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && (hasKeyboard.matches || event.ctrlKey || event.metaKey)) onsubmit(event);
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    if (go.disabled) return;
    const [text, answered] = [box.value.trimEnd(), answering];
    const said = unsure?.text === text && unsure.reply_to === answered?.id ? unsure : { text, reply_to: answered?.id, once: crypto.randomUUID() };
    [box.value, unsure] = ["", undefined];
    sending++;
    fill(problem);
    answer();
    refresh();
    queue = queue.then(() => send(said)).then(() => node.dispatchEvent(new Event("sent", { bubbles: true })), (error) => {
      unsure = said;
      box.value = [text, box.value].filter(Boolean).join("\n");
      fill(problem, "Not sent. ", explain(error));
      answer(answered);
    }).finally(() => {
      sending--;
      refresh();
      look();
    });
  }

  return { node, refresh, answer };
}
