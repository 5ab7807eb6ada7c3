// The page's end of the phone: its calls, and the overview that every screen shares.

/** A call's refusal, with the code and the next step that the Go code gave. */
export class Refusal extends Error {
  /** @param {Fault} fault */
  constructor({ code, message, hint }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

const policy = window.trustedTypes?.createPolicy("workers", { createScriptURL: (url) => url });

/** @param {"worker.js" | "sw.js"} name */
export const scriptURL = (name) => policy?.createScriptURL(name) ?? name;

/** @type {Worker} */
let worker;
let lastCall = 0;
/** @type {Map<number, (json: string) => void>} */
const awaited = new Map();

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} args
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, args) {
  const id = ++lastCall;
  const { result, error } = JSON.parse(await new Promise((resolve) => {
    awaited.set(id, resolve);
    worker.postMessage({ id, name, args: JSON.stringify(args) });
  }));
  if (error) throw new Refusal(error);
  return result;
}

/**
 * Returns a function that runs work, or runs it once more if it is running.
 * @param {() => unknown} work
 * @param {(error: unknown) => void} failed
 */
export function coalesced(work, failed) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    for (running = true; again; ) {
      again = false;
      try {
        await work();
      } catch (error) {
        failed(error);
      }
    }
    running = false;
  };
}

/** @type {Overview} The newest overview. It is set before any screen is made. */
export let state;
let ahead = 0;

/** The operator's time, in milliseconds. */
export const now = () => Date.now() + ahead;

/** Fetches the overview, and has the screens refresh. The phone's own changes do that unasked. */
export let look = () => {};

/**
 * Starts the phone. With steal set, another tab that has it must let go.
 * @param {boolean} steal
 * @param {{changed: () => void, elsewhere: () => void, failed: (error: unknown) => void}} on
 */
export function start(steal, on) {
  worker?.terminate();
  awaited.clear();
  look = () => {};
  const refresh = coalesced(async () => {
    state = await call("overview", {});
    ahead = Date.parse(state.now) - Date.now();
    on.changed();
    await new Promise((resolve) => setTimeout(resolve, 30)); // leaves the phone time for a flood
  }, on.failed);
  worker = new Worker(scriptURL("worker.js"), { type: "module" });
  worker.onerror = (event) => on.failed(new Error(event.message || "the app's files could not be loaded"));
  worker.onmessage = ({ data }) => {
    if (data.type === "answer") {
      awaited.get(data.id)?.(data.json);
      awaited.delete(data.id);
    } else if (data.type === "elsewhere" || data.type === "failed") {
      look = () => {};
      data.type === "failed" ? on.failed(new Error(data.message)) : on.elsewhere();
    } else {
      if (data.type === "ready") look = refresh;
      look();
    }
  };
  worker.postMessage({ steal });
}
