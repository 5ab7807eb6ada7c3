// The parts that screens are made of.

import { fill, h } from "./dom.js";
import { left, sentence } from "./format.js";
import { icon } from "./icons.js";
import { look, Refusal } from "./phone.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Icon } from "./icons.js" */

/** Sets off a text's `code` and **emphasis**. */
export const inline = (/** @type {string} */ text) =>
  text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, i) => {
    if (i % 2 === 0) return part;
    return part[0] === "`" ? h("code", {}, part.slice(1, -1)) : h("strong", {}, part.slice(2, -2));
  });

/** Says what went wrong, and the next step. */
export function explain(/** @type {unknown} */ error) {
  const { message = String(error), hint = "" } = /** @type {Partial<Fault>} */ (error);
  return h("span", {}, sentence(message), " ", ...inline(sentence(hint)));
}

const toaster = document.body.appendChild(h("div", { class: "toaster", role: "status" }));

/**
 * Shows a note for a while, over any dialog.
 * @param {...Child} content
 */
export function toast(...content) {
  const note = h("div", { class: "toast", popover: "manual" }, ...content);
  note.addEventListener("click", () => note.remove());
  fill(toaster, note);
  note.showPopover();
  setTimeout(() => note.remove(), 3000 + 60 * note.textContent.length);
}

/** @param {unknown} error */
export function report(error) {
  if (!(error instanceof Refusal)) console.error(error);
  toast(explain(error));
}

/**
 * Runs a control's action, one at a time. The control keeps the focus, which a disabled one would lose.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 * @param {(error: unknown) => void} failed
 */
async function perform(control, action, failed) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    failed(error);
  }
  control.ariaBusy = null;
  look();
}

/**
 * A button that is busy while its action runs, reports its failure, and then has the screens refresh.
 * @param {Attributes | string} attributes or just the style: primary, danger, plain, small
 * @param {() => unknown} action
 * @param {...Child} content
 */
export function button(attributes, action, ...content) {
  const given = typeof attributes === "string" ? { class: `button ${attributes}` } : attributes;
  return h("button", { type: "button", ...given, onclick: (event) => perform(event.currentTarget, action, report) }, ...content);
}

/** @type {(name: Icon, label: string, action: () => unknown) => HTMLButtonElement} */
export const iconButton = (name, label, action) => button({ class: "round", "aria-label": label, title: label }, action, icon(name));

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** @param {string} text */
export const copyButton = (text) => iconButton("copy", "Copy", () => copy(text));

/** A command for the owner to run. */
export const command = (/** @type {string} */ line) => h("div", "command", h("code", {}, line), copyButton(line));

/** A code to compare or to write down, in its groups. */
export const spelled = (/** @type {string} */ code) =>
  h("p", { class: "spelled", translate: "no" }, ...code.split("-").flatMap((group, i) => [i > 0 && " ", h("span", {}, group)]));

/** @type {(label: string, name: string, attributes?: Attributes) => HTMLElement} */
export const field = (label, name, attributes) =>
  h("label", "field", h("span", {}, label), h("input", { name, required: true, autocomplete: "off", dir: "auto", ...attributes }));

/** For a field that takes a link, a code or a name which a keyboard must not correct. */
export const verbatim = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };

/**
 * A form that shows its action's failure beside its button.
 * @param {string} verb
 * @param {(values: Record<string, string>) => unknown} action
 * @param {...Child} content
 */
export function form(verb, action, ...content) {
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = h("button", "button primary", verb);
  const node = h("form", "stack", ...content, problem, submit);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(problem);
    const values = Object.fromEntries([...new FormData(node)].map(([name, value]) => [name, String(value)]));
    perform(submit, () => action(values), (error) => fill(problem, explain(error)));
  });
  return node;
}

/**
 * Opens a dialog, which on a phone rises from the bottom.
 * @param {string} title
 * @param {...Child} content
 */
export function sheet(title, ...content) {
  /** @type {HTMLDialogElement} */
  const node = h("dialog", { "aria-label": title, onclose: () => node.remove(), onclick: (event) => event.target === node && node.close() },
    h("div", "stack", h("header", {}, h("h2", {}, title), iconButton("close", "Close", () => node.close())), ...content));
  document.body.append(node);
  node.showModal();
  return node;
}

/**
 * Asks before something that cannot be undone. It resolves once the dialog has closed.
 * @param {{title: string, text: string, verb: string}} question
 * @param {() => unknown} action
 */
export function confirm({ title, text, verb }, action) {
  const asking = form(verb, async () => {
    await action();
    dialog.close();
  }, h("p", "muted", text));
  asking.classList.add("grave");
  const dialog = sheet(title, asking, button("plain", () => dialog.close(), "Cancel"));
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

/** One of eight colours, always the same for a name. */
export const hue = (/** @type {string} */ name) => `hue${[...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0) % 8}`;

/** @type {(name: string, symbol?: Icon) => HTMLElement} */
export const avatar = (name, symbol) =>
  h("span", { class: `avatar ${hue(name)}`, "aria-hidden": "true" }, symbol ? icon(symbol) : [...name][0]?.toUpperCase());

/** @type {(text: string, tone?: "good" | "warn" | "bad") => HTMLElement} */
export const pill = (text, tone) => h("span", `pill ${tone ?? ""}`, text);

/** Time left, which the shell keeps current. */
export const countdown = (/** @type {string} */ until) => h("span", { class: "countdown", "data-until": until }, left(until));

/**
 * A row of a list. It is a link if it has an href.
 * @param {{href?: string, lead?: Child, title: Child, aside?: Child, text?: Child, end?: Child}} row
 */
export const row = ({ href, lead, title, aside, text, end }) =>
  h(href ? "a" : "div", { class: "row", href, "aria-current": href && isHere(href) && "page" }, lead,
    h("span", "lines", h("span", "line", h("bdi", "title", title), aside && h("span", "aside", aside)), text && h("span", "text", text)), end);

let here = "";
const isHere = (/** @type {string} */ href) => `${here}/`.startsWith(`${href}/`);

/** Marks the rows, now and from now on, that lead to a link or to a place above it. */
export function markRows(/** @type {string} */ href) {
  here = href;
  for (const link of document.querySelectorAll("a.row")) link.ariaCurrent = isHere(link.getAttribute("href") ?? "") ? "page" : null;
}

/** The link to a screen, or to a place in one. */
export const to = (/** @type {string[]} */ ...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** @type {(symbol: Icon, title: string, ...content: Child[]) => HTMLElement} */
export const empty = (symbol, title, ...content) =>
  h("div", "empty", h("span", "halo", icon(symbol)), h("h2", {}, title), ...content.map((part) => (typeof part === "string" ? h("p", {}, ...inline(part)) : part)));

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export const card = (title, ...content) => h("section", "card", h("h2", {}, title), ...content);

/** What an empty card says. */
export const nothing = (/** @type {string} */ text) => h("p", "nothing", text);

/** @param {[string, Child][]} pairs those without a value are left out */
export const facts = (pairs) => h("dl", "facts", ...pairs.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/**
 * A pane with its bar. back is where its arrow leads; a link to a screen's top is shown only where that is not beside it.
 * @param {{title: Child, subtitle?: Child, lead?: Child, back?: string, actions?: Child[]}} bar
 * @param {...Child} content
 */
export const pane = ({ title, subtitle, lead, back, actions = [] }, ...content) =>
  h("section", "pane",
    h("header", back ? "bar" : "bar top",
      back && h("a", { class: back.split("/").length > 2 ? "round" : "round narrow", href: back, "aria-label": "Back" }, icon("back")), lead,
      h("div", "lines", h("h1", { tabindex: -1, dir: "auto" }, title), subtitle && h("p", "text", subtitle)), ...actions),
    ...content);
