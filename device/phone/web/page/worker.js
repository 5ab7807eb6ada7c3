// Runs the phone's Go code away from the page, in one tab at a time.

import "./wasm_exec.js";
import { openStorage } from "./storage.js";

/** Each copy of the app on an origin is a phone of its own. */
const name = `airdress ${new URL(".", location.href).pathname}`;

// The Go library closes with codes that a browser refuses, and then waits for the
// peer, which on a dead network takes minutes.
globalThis.WebSocket = class extends WebSocket {
  close() {
    super.close();
    this.dispatchEvent(new CloseEvent("close", { code: 1000, wasClean: true }));
  }
};

async function compile() {
  const packed = await fetch("phone.bin");
  if (!packed.ok || !packed.body) throw new Error(`the server answered ${packed.status} for the app's code`);
  const plain = packed.body.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(plain, { headers: { "Content-Type": "application/wasm" } }));
}

/** @param {Promise<WebAssembly.Module>} compiled */
async function run(compiled) {
  const host = {
    storage: await openStorage(name),
    changed: () => postMessage({ type: "changed" }),
    /** @param {(name: string, args: string, answer: (json: string) => void) => void} call */
    ready(call) {
      onmessage = ({ data }) => call(data.name, data.args, (json) => postMessage({ type: "answer", id: data.id, json }));
      postMessage({ type: "ready" });
    },
  };
  Object.assign(globalThis, { host });
  const go = new Go();
  await go.run(await WebAssembly.instantiate(await compiled, go.importObject));
  throw new Error("the phone's code has stopped");
}

onmessage = async ({ data: { steal } }) => {
  const compiled = compile();
  // After a reload the lock is free in a moment. Otherwise this tab waits in line, and says so.
  const waiting = setTimeout(() => postMessage({ type: "elsewhere" }), 1000);
  try {
    await navigator.locks.request(name, { steal }, () => {
      clearTimeout(waiting);
      return run(compiled);
    });
  } catch (error) {
    const stolen = error instanceof DOMException && error.name === "AbortError";
    postMessage(stolen ? { type: "elsewhere" } : { type: "failed", message: String(error) });
    close();
  }
};
