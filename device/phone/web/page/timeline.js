// A log as a messenger shows it: the newest at the bottom, and older ones as the reader scrolls up.

import { h, keyed } from "./dom.js";
import { clock, date } from "./format.js";
import { icon } from "./icons.js";
import { button, hue, iconButton, pill } from "./parts.js";
import { codeBlock, prose } from "./prose.js";

/**
 * A message, or with note set something that happened.
 * @typedef {object} Entry
 * @property {number} seq
 * @property {string} [id]
 * @property {string} [at]
 * @property {string} [note]
 * @property {string} [problem] why the record is not shown
 * @property {string} [from] the writer, and where its device and whom it addresses
 * @property {string} [where]
 * @property {boolean} [mine]
 * @property {string} [warning]
 * @property {string} [text]
 * @property {string} [data]
 * @property {string} [replyTo]
 * @property {string} [thread] the link to its thread
 */

/** How many entries stay in the page while the reader is at the bottom. */
const kept = 300;

/** The start of a message, on one line. */
export const excerpt = (/** @type {string} */ text) => text.slice(0, 200).replace(/```\w*|\*\*|`/g, "").replace(/\s+/g, " ").trim();

/**
 * @param {object} source
 * @param {(part: Part) => Promise<Stretch<Entry>>} source.read
 * @param {HTMLElement} source.empty
 * @param {(entry: Entry) => void} source.reply
 * @param {(through: number) => unknown} [source.seen] hears how far the reader has got
 */
export function timeline({ read, empty, reply, seen }) {
  /** @type {Stretch<Entry> | undefined} */
  let held;
  let atEnd = true;
  let seenThrough = 0;
  const list = h("div", "entries");
  const earlier = button("small plain earlier", readEarlier, "Show earlier");
  const scroller = h("div", { class: "scroll", role: "log", "aria-label": "Messages", tabindex: 0, onscroll }, earlier, list);
  const jump = iconButton("down", "Go to the newest", toEnd);
  earlier.hidden = jump.hidden = true;

  /** @param {string | undefined} id */
  function reveal(id) {
    const target = [...list.querySelectorAll(".bubble")].find((one) => one.getAttribute("data-id") === id);
    target?.scrollIntoView({ block: "center" });
    target?.animate([{ opacity: 0.3 }, { opacity: 1 }], 700);
  }

  /** @param {Entry & {day?: string, follows: boolean, quote?: Pick<Entry, "from" | "text">}} entry */
  function draw(entry) {
    const day = entry.day && h("p", "day", h("span", {}, entry.day));
    if (entry.problem) return h("div", {}, h("p", "note bad", icon("alert"), `Item ${entry.seq} is not shown: ${entry.problem}`));
    const time = entry.at && h("time", { datetime: entry.at }, clock(entry.at));
    if (entry.note) return h("div", {}, day, h("p", "note", h("bdi", {}, entry.note), " ", time));
    const quote = [entry.quote && h("b", {}, entry.quote.from), h("span", {}, entry.quote ? excerpt(entry.quote.text ?? "") : "In reply to an earlier message")];
    const named = !entry.follows && (!entry.mine || entry.where);
    return h("div", {}, day, h("article", `message${entry.mine ? " mine" : ""}${entry.follows ? " follows" : ""}`,
      h("div", { class: "bubble", "data-id": entry.id },
        h("p", named ? `sender ${hue(entry.from ?? "")}` : "unseen", h("bdi", "name", entry.from), " ", entry.where && h("bdi", "where", entry.where)),
        entry.warning && pill(entry.warning, "warn"),
        entry.replyTo && (entry.thread
          ? h("a", { class: "quote", href: entry.thread, title: "Show the thread" }, ...quote)
          : button({ class: "quote" }, () => reveal(entry.replyTo), ...quote)),
        prose(entry.text ?? ""), entry.data && codeBlock(entry.data, "data"), time),
      iconButton("reply", "Reply", () => reply(entry))));
  }

  const show = keyed(list, (entry) => entry.seq, draw, empty);

  /** @param {Stretch<Entry>} stretch */
  function hold(stretch) {
    held = stretch;
    earlier.hidden = !stretch.earlier;
    const byID = new Map(stretch.entries.map((entry) => [entry.id, entry]));
    show(stretch.entries.map((entry, i) => {
      const before = stretch.entries[i - 1];
      const day = entry.at && date(entry.at) !== (before?.at && date(before.at)) ? date(entry.at) : undefined;
      const soon = Date.parse(entry.at ?? "") - Date.parse(before?.at ?? "") < 5 * 60_000;
      const follows = !day && soon && !before.note && before.from === entry.from && before.where === entry.where && before.mine === entry.mine;
      const quoted = entry.replyTo ? byID.get(entry.replyTo) : undefined;
      return { ...entry, day, follows, quote: quoted && { from: quoted.from, text: quoted.text?.slice(0, 200) } };
    }));
  }

  async function readEarlier() {
    const through = held?.after;
    let older = await read({ through });
    // A stretch may hold only bookkeeping, such as a night's renewals of a claim.
    while (older.earlier && !older.entries.length && scroller.isConnected) older = await read({ through: older.after });
    if (!held || held.after !== through) return;
    const below = scroller.scrollHeight - scroller.scrollTop;
    hold({ ...older, entries: [...older.entries, ...held.entries], through: held.through });
    scroller.scrollTop = scroller.scrollHeight - below;
  }

  function noteSeen() {
    if (held && atEnd && !document.hidden && scroller.isConnected && held.through > seenThrough) seen?.((seenThrough = held.through));
  }

  let lastTop = 0;
  function onscroll() {
    // Only the reader scrolls up. The end also moves away when the keyboard opens.
    atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (atEnd && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
    jump.hidden = atEnd;
    if (scroller.scrollTop < 300 && held?.earlier && !atEnd) earlier.click();
    noteSeen();
  }

  function toEnd() {
    atEnd = true;
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
  new ResizeObserver(() => atEnd && toEnd()).observe(scroller);

  return {
    node: h("div", "timeline", scroller, jump),
    toEnd,
    async refresh() {
      const fresh = await read({ after: held?.through });
      if (held?.through !== fresh.after) {
        atEnd = true;
        hold(fresh);
        if (fresh.earlier && !fresh.entries.length) await readEarlier();
      } else if (fresh.entries.length) {
        const entries = [...held.entries, ...fresh.entries];
        const cut = atEnd && entries.length > kept && { entries: entries.slice(-kept), after: entries[entries.length - kept].seq - 1, earlier: true };
        hold({ ...held, entries, through: fresh.through, ...cut });
      } else {
        held.through = fresh.through;
        return noteSeen();
      }
      if (atEnd) toEnd();
      noteSeen();
    },
  };
}
