// The frame of a paired phone: its tabs, its panes, and the line that says when it is not connected.

import { fill, h, keyed, slot } from "./dom.js";
import { left } from "./format.js";
import { icon } from "./icons.js";
import { explain, markRows, report, to } from "./parts.js";
import { coalesced, Refusal, state } from "./phone.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} node
 * @property {() => unknown} [refresh] runs when the view is shown, after each change and every few seconds, never twice at once
 */

/**
 * @typedef {object} Screen
 * @property {string} path the first part of its links
 * @property {string} title
 * @property {import("./icons.js").Icon} icon
 * @property {() => number} [badge]
 * @property {() => boolean} [hidden]
 * @property {() => View} main
 * @property {() => string} [usual] is the part that a wide window opens unasked
 * @property {(parts: string[]) => View} [detail] is for the further parts of a link. A wide window shows it beside main, also with no parts.
 */

const wide = matchMedia("(min-width: 860px)");

/** Wraps a view's refresh. An operator that is away is the banner's news. */
export function mounted(/** @type {View} */ view) {
  const failed = (/** @type {unknown} */ error) => (error instanceof Refusal && error.code === "unreachable") || report(error);
  return { node: view.node, refresh: coalesced(() => view.refresh?.(), failed) };
}

/** @param {Pick<Overview, "online" | "problem" | "catching_up">} line */
function banner({ online, problem, catching_up }) {
  if (online) return h("div", { hidden: true });
  if (catching_up) return h("div", "banner", `Catching up: ${catching_up.toLocaleString()} records so far…`);
  if (!problem) return h("div", "banner early", "Connecting…");
  if (problem.code === "unreachable") return h("div", "banner", "Offline. Trying to reach the operator…");
  return h("div", "banner bad", explain(problem));
}

function place() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/**
 * @param {Screen[]} screens
 * @returns {View}
 */
export function shell(screens) {
  const tabs = h("div", "tabs");
  const status = h("div", { role: "status" });
  const panes = h("main", "panes");
  const node = h("div", "shell", h("nav", { "aria-label": "Screens" }, h("img", { class: "logo", src: "icon.svg", alt: "" }), tabs), h("div", "stage", status, panes));
  const showBanner = slot(status, banner);
  const showTabs = keyed(tabs, (tab) => tab.path, (/** @type {Pick<Screen, "path" | "title" | "icon"> & {count: number, here: boolean}} */ tab) =>
    h("a", { href: to(tab.path), "aria-current": tab.here && "page", "aria-label": tab.count ? `${tab.title}, ${tab.count} new` : tab.title },
      h("span", "glyph", icon(tab.icon), tab.count > 0 && h("span", "badge", tab.count > 99 ? "99+" : String(tab.count))), tab.title));

  /** @type {{screen?: Screen, at?: string, main?: View, detail?: View}} */
  const open = {};
  function route() {
    const [path, ...parts] = place();
    const screen = screens.find((one) => one.path === path) ?? screens[0];
    const at = `${location.hash} ${parts.length > 0 || wide.matches}`;
    if (at === open.at) return screen;
    const shown = parts.length === 0 && wide.matches && screen.usual ? [screen.usual()] : parts;
    markRows(to(screen.path, ...shown));
    if (screen !== open.screen) fill(panes, (open.main = mounted(screen.main())).node);
    open.detail?.node.remove();
    open.detail = screen.detail && (parts.length || wide.matches) ? mounted(screen.detail(shown)) : undefined;
    if (open.detail) panes.append(open.detail.node);
    node.classList.toggle("deep", Boolean(open.detail && parts.length));
    node.classList.toggle("split", Boolean(screen.detail));
    if (open.at) {
      const arrived = (parts.length && open.detail) || open.main;
      /** @type {HTMLElement | null | undefined} */ (arrived?.node.querySelector("[autofocus]") ?? arrived?.node.querySelector("h1"))?.focus({ preventScroll: true });
    }
    Object.assign(open, { screen, at });
    return screen;
  }

  return {
    node,
    refresh() {
      const current = route();
      const shown = screens.filter((one) => !one.hidden?.())
        .map((one) => ({ path: one.path, title: one.title, icon: one.icon, count: one.badge?.() ?? 0, here: one === current }));
      const total = shown.reduce((sum, tab) => sum + tab.count, 0);
      document.title = `${total ? `(${total}) ` : ""}${current.title} · ${state.name}`;
      showTabs(shown);
      showBanner({ online: state.online, problem: state.problem, catching_up: state.catching_up });
      open.main?.refresh?.();
      open.detail?.refresh?.();
    },
  };
}

/** Calls again whenever the shell would show something else. */
export function whenMoved(/** @type {() => void} */ again) {
  addEventListener("hashchange", again);
  wide.addEventListener("change", again);
}

setInterval(() => {
  for (const timer of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-until]"))) timer.textContent = left(timer.dataset.until ?? "");
}, 1000);
