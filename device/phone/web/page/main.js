// Starts the phone, and shows the view that its phase calls for.

import { fill } from "./dom.js";
import { listenForTaps, tendNotifications } from "./notifications.js";
import { button, toast } from "./parts.js";
import { call, look, scriptURL, start, state } from "./phone.js";
import { bus } from "./screens/bus.js";
import { chats } from "./screens/chats.js";
import { contacts } from "./screens/contacts.js";
import { devices } from "./screens/devices.js";
import { broken, elsewhere, failed, retire, stopped, waiting } from "./screens/phases.js";
import { requests } from "./screens/requests.js";
import { team } from "./screens/team.js";
import { welcome } from "./screens/welcome.js";
import { mounted, shell, whenMoved } from "./shell.js";

/** @import { View } from "./shell.js" */

const screens = [chats, requests, bus, team, contacts, devices];

/** Takes the link that led here out of the address bar. */
function takeLink() {
  const carried = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!carried && !/\/(setup|signin)$/.test(location.pathname)) return "";
  const link = carried ?? (location.hash && location.href);
  history.replaceState(null, "", "./");
  return link;
}
addEventListener("hashchange", () => location.hash.startsWith("#pair=") && location.reload());

let link = takeLink();
const views = {
  unpaired: () => welcome(link),
  waiting, retire, stopped, broken,
  ready() {
    navigator.storage.persist?.();
    return shell(screens);
  },
};

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {{name: string, view: View} | undefined} */
let shown;

/** @type {(name: string, make: () => View) => void} */
function show(name, make) {
  if (shown?.name !== name) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    document.title = "airdress";
    shown = { name, view: mounted(make()) };
    fill(root, shown.view.node);
  }
  shown.view.refresh?.();
}

/** @param {boolean} steal */
function open(steal) {
  start(steal, {
    changed() {
      const name = state.retirable.length ? "retire" : state.phase;
      if (link && name !== "unpaired") toast("This browser is a phone already, so the link was not used.");
      show(name, views[name]);
      tendNotifications();
      link = "";
    },
    elsewhere: () => show("elsewhere", () => elsewhere(() => open(true))),
    failed: (error) => show("failed", () => failed(error)),
  });
}

async function keepOffline() {
  const updating = Boolean(navigator.serviceWorker.controller);
  navigator.serviceWorker.addEventListener("controllerchange", () => {
    if (updating) toast("A new version is ready.", button("small", () => location.reload(), "Reload"));
  });
  await navigator.serviceWorker.register(scriptURL("sw.js"));
}

// A static host may send no frame-ancestors, and a page's own policy cannot.
if (window.top !== window) {
  show("failed", () => failed({ message: "the app does not run inside another page", hint: "open it in a tab of its own" }));
} else if (!isSecureContext) {
  show("failed", () => failed({ message: "a browser keeps keys only for an HTTPS address", hint: "docs/phone.md gives the shortest way to one" }));
} else {
  listenForTaps();
  open(false);
  keepOffline().catch((error) => console.warn("the app will not open offline:", error));
  whenMoved(() => shown?.view.refresh?.());
  // Who is online is asked for, not pushed, and "5 min ago" grows old.
  setInterval(() => document.hidden || look(), 5000);
  const wake = () => document.hidden || shown?.name !== "ready" || call("wake", {}).then(() => look());
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
}
