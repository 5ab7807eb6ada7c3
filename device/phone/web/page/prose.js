// Shows what agents and people write. Code and emphasis get elements of their own, and nothing becomes a link.

import { h } from "./dom.js";
import { copyButton, inline } from "./parts.js";

/** @type {(code: string, language?: string) => HTMLElement} */
export const codeBlock = (code, language) =>
  h("figure", "code", h("figcaption", {}, h("span", {}, language || "code"), copyButton(code)), h("pre", { tabindex: 0 }, h("code", {}, code)));

/** @param {string} text */
export function prose(text) {
  const body = h("div", "prose");
  /** @type {string[]} */
  let lines = [];
  /** @type {RegExpExecArray | null} */
  let fence = null;
  const flush = () => {
    const part = lines.join("\n");
    if (fence) body.append(codeBlock(part, fence[2].trim()));
    else if (part.trim()) body.append(h("p", { dir: "auto" }, ...inline(part.trim())));
    lines = [];
  };
  for (const line of text.split("\n")) {
    const mark = /^ {0,3}(`{3,})([^`]*)$/.exec(line);
    if (mark && (!fence || (mark[1].length >= fence[1].length && !mark[2].trim()))) {
      flush();
      fence = fence ? null : mark;
    } else {
      lines.push(line);
    }
  }
  flush();
  return body;
}
