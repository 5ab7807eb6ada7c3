// Web Push. A push says nothing, so sw.js shows the same words for each, and the app then finds out why.

import { h, slot } from "./dom.js";
import { button, card, to } from "./parts.js";
import { call, Refusal, state } from "./phone.js";

const supported = () => "PushManager" in window && "Notification" in window;
const subscription = async () => (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription();

async function subscribe() {
  const { key } = await call("push_settings", {});
  const { pushManager } = await navigator.serviceWorker.ready;
  await unsubscribe(); // it may be dead, or bound to another operator's key
  const fresh = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: Uint8Array.from(atob(key), (byte) => byte.charCodeAt(0)) })
    .catch(() => {
      throw new Refusal({ code: "unreachable", message: "this browser could not reach its push service", hint: "check its connection and its settings, then try again" });
    });
  await call("push_to", { endpoint: fresh.endpoint }).catch(async (error) => {
    await fresh.unsubscribe();
    throw error;
  });
}

async function turnOn() {
  // Safari asks only straight from a tap.
  if (await Notification.requestPermission() === "granted") await subscribe();
}

/** Ends this browser's subscription. The operator learns of that at its next push. */
export async function unsubscribe() {
  if (supported()) await (await subscription())?.unsubscribe();
}

async function turnOff() {
  await call("push_to", { endpoint: "" });
  await unsubscribe();
}

/** Brings the browser and the operator to agree again, if either has lost or changed the subscription. */
async function mend() {
  const { endpoint } = await call("push_settings", {});
  if (endpoint !== ((await subscription())?.endpoint ?? "")) await (Notification.permission === "granted" ? subscribe() : turnOff());
}

async function dismiss() {
  if (document.hidden || !supported()) return;
  for (const shown of await (await navigator.serviceWorker.getRegistration())?.getNotifications() ?? []) shown.close();
}

/** Until when a request is taken for the reason of the notification that was tapped. */
let wokenUntil = 0;
let mended = false;

/** Starts to listen for taps on a notification. */
export function listenForTaps() {
  const woken = () => (wokenUntil = Date.now() + 10_000);
  if (location.search === "?woken") {
    history.replaceState(null, "", "./");
    woken();
  }
  navigator.serviceWorker.onmessage = woken;
  addEventListener("pointerdown", () => (wokenUntil = 0)); // nothing moves under a finger
  document.addEventListener("visibilitychange", dismiss);
  dismiss();
}

/** Does what notifications need of each new overview. */
export function tendNotifications() {
  if (state.phase !== "ready" || !state.online) return;
  if (Date.now() < wokenUntil && state.requests.length) {
    wokenUntil = 0;
    location.hash = to("requests");
  }
  if (supported() && !mended) {
    mended = true;
    mend().catch((error) => console.warn("notifications may not arrive:", error));
  }
}

const said = {
  unsupported: "This browser has none. On an iPhone, add the app to the Home Screen and open it from there.",
  blocked: "They are blocked in this browser's or this phone's settings.",
  off: "Hear of requests and of agents' chat messages while the app is closed. A notification carries no content.",
  on: "On, for requests and for agents' chat messages.",
};

/** @returns {import("./shell.js").View} */
export function notifications() {
  const body = h("div");
  const show = slot(body, (/** @type {keyof typeof said} */ setting) => h("div", "stack", h("p", {}, said[setting]),
    setting === "off" && button("primary", turnOn, "Turn on notifications"), setting === "on" && button("", turnOff, "Turn off notifications")));
  return {
    node: card("Notifications", body),
    async refresh() {
      if (!supported()) show("unsupported");
      else if (Notification.permission === "denied") show("blocked");
      else show(await subscription() ? "on" : "off");
    },
  };
}
