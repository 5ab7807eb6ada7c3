// Drives `airdress mcp serve` with the official client: it calls every tool that is listed, and receives a push.
// Its one argument is a conversation that the device is in. It prints the tools that it called.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** @type {Set<string>} */
const called = new Set();

/** @param {string} name */
async function connect(name) {
  const client = new Client({ name: "check", version: "1" });
  client.onerror = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  const args = ["mcp", "serve", "--bus", "true", "--session-name", name];
  await client.connect(new StdioClientTransport({ command: "airdress", args, env: /** @type {Record<string, string>} */ (process.env) }));
  return client;
}

/**
 * Calls a tool that must succeed, and say the same as text and as structure.
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} [args]
 * @returns {Promise<Record<string, any>>}
 */
async function call(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  const [{ text }] = /** @type {{text: string}[]} */ (result.content);
  assert.ok(!result.isError, `${name}: ${text}`);
  const value = JSON.parse(text);
  assert.deepEqual(result.structuredContent, value);
  called.add(name);
  return value;
}

/**
 * @param {Record<string, unknown>[]} list
 * @param {string} field
 */
const each = (list, field) => list.map((entry) => entry[field]);

const [api, web] = await Promise.all([connect("api"), connect("web")]);
try {
  const topic = "general";
  assert.ok(web.getServerCapabilities()?.experimental?.["claude/channel"]);
  /** @type {Promise<{method: string, params?: Record<string, any>}>} */
  const pushed = new Promise((resolve) => {
    web.fallbackNotificationHandler = async (notification) => resolve(notification);
  });

  assert.equal((await call(web, "whoami")).session_name, "web");
  assert.equal((await call(api, "chat_device_join")).pending, false);
  assert.deepEqual(each((await call(api, "bus_sessions")).sessions, "name"), ["api", "web"]);

  const { id } = await call(api, "bus_post", { topic, content: "it lands on Thursday", data: { day: 4 } });
  const push = await pushed;
  assert.equal(push.method, "notifications/claude/channel");
  assert.match(push.params?.content, /it lands on Thursday/);
  assert.equal(push.params?.meta.message_id, id);

  assert.deepEqual(each((await call(web, "inbox")).threads, "id"), [id]);
  assert.deepEqual(each((await call(web, "bus_read")).items, "data"), [{ day: 4 }]);
  await call(web, "bus_reply", { message_id: id, content: "Friday is better" });
  assert.deepEqual(each((await call(api, "bus_wait")).items, "content"), ["Friday is better"]);
  await call(web, "bus_ack", { message_id: id });
  assert.deepEqual(each((await call(api, "bus_thread", { message_id: id })).items, "kind"), ["message", "message", "ack"]);
  assert.deepEqual(each((await call(api, "bus_search", { query: "thursday" })).items, "id"), [id]);
  assert.deepEqual(each((await call(api, "bus_topics")).topics, "name"), [topic]);
  assert.equal((await call(api, "bus_topic_policy", { topic })).visibility, "sealed");

  const claim = { topic, name: "schema" };
  assert.equal((await call(api, "bus_claim", { ...claim, paths: ["db"] })).granted, true);
  assert.equal((await call(api, "bus_renew", claim)).granted, true);
  await call(api, "bus_handoff", { ...claim, to_session: "web" });
  assert.deepEqual(each((await call(api, "bus_claims", { topic })).claims, "holder_session"), ["web"]);
  assert.equal((await call(web, "bus_release", claim)).released, true);

  const key = { topic, key: "plan" };
  const { version } = await call(api, "bus_state_put", { ...key, value: [1, "two"], if_version: 0 });
  assert.deepEqual((await call(web, "bus_state_get", key)).value, [1, "two"]);
  assert.deepEqual(each((await call(web, "bus_state_list", { topic })).entries, "version"), [version]);
  assert.equal((await call(web, "bus_state_delete", { ...key, if_version: version })).version, 0);

  const conversation_id = process.argv[2];
  assert.deepEqual(each((await call(api, "chat_conversations")).conversations, "conversation_id"), [conversation_id]);
  await call(api, "chat_send", { conversation_id, text: "done" });
  assert.deepEqual(each((await call(api, "chat_read", { conversation_id })).messages, "text"), ["done"]);

  assert.deepEqual([...called].sort(), each((await api.listTools()).tools, "name").sort());
  console.log([...called].join(" "));
} finally {
  await Promise.all([api.close(), web.close()]);
}
