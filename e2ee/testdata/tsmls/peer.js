// One member of an MLS group, played by ts-mls. It answers each line of JSON with one, and ends at any error.
// Its arguments are the name of a cipher suite in ts-mls, the code point to use for it, and the member's name.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import * as mls from "ts-mls";

/** @typedef {{op: string, data?: string, add?: string[], remove?: number[]}} Request Bytes are in base64. */
/** @typedef {Record<string, Uint8Array | boolean>} Answer */

const [suiteName, codePoint, memberName] = /** @type {[mls.CiphersuiteName, string, string]} */ (process.argv.slice(2));
const known = await mls.getCiphersuiteImpl(mls.getCiphersuiteFromName(suiteName));
// ts-mls names a code point that it does not know by its digits.
const name = mls.ciphersuites[suiteName] === Number(codePoint) ? suiteName : /** @type {mls.CiphersuiteName} */ (codePoint);
const suite = { ...known, name };

/** @param {string} text */
const utf8 = (text) => new TextEncoder().encode(text);
/** @param {string} [text] */
const bytes = (text = "") => new Uint8Array(Buffer.from(text, "base64"));
/** @param {mls.MlsMessageContent} content */
const encode = (content) => mls.encodeMlsMessage({ version: "mls10", ...content });

/** @param {string} [text] */
function decode(text) {
  const decoded = mls.decodeMlsMessage(bytes(text), 0);
  assert.ok(decoded, "not an MLSMessage");
  return decoded[0];
}

const capabilities = mls.defaultCapabilities();
if (name !== suiteName) capabilities.ciphersuites.push(name);
const own = await mls.generateKeyPackage({ credentialType: "basic", identity: utf8(memberName) }, capabilities, mls.defaultLifetime, [], suite);

/** @type {mls.ClientState} */
let state;

/** @type {Record<string, (request: Request) => Promise<Answer>>} */
const operations = {
  async keyPackage() {
    return { data: encode({ wireformat: "mls_key_package", keyPackage: own.publicPackage }) };
  },
  async create({ data }) {
    state = await mls.createGroup(bytes(data), own.publicPackage, own.privatePackage, [], suite);
    return {};
  },
  async join({ data }) {
    const message = decode(data);
    assert.ok(message.wireformat === "mls_welcome");
    state = await mls.joinGroup(message.welcome, own.publicPackage, own.privatePackage, mls.emptyPskIndex, suite);
    return {};
  },
  async commit({ add = [], remove = [] }) {
    /** @type {mls.Proposal[]} */
    const extraProposals = remove.map((removed) => ({ proposalType: "remove", remove: { removed } }));
    for (const message of add.map(decode)) {
      assert.ok(message.wireformat === "mls_key_package");
      extraProposals.push({ proposalType: "add", add: { keyPackage: message.keyPackage } });
    }
    // e2ee takes only commits in the clear, and Welcomes that carry the tree.
    const { newState, commit, welcome } = await mls.createCommit(
      { state, cipherSuite: suite },
      { extraProposals, wireAsPublicMessage: true, ratchetTreeExtension: true },
    );
    state = newState;
    return { data: mls.encodeMlsMessage(commit), ...(welcome && { welcome: encode({ wireformat: "mls_welcome", welcome }) }) };
  },
  async protect({ data }) {
    const { newState, privateMessage } = await mls.createApplicationMessage(state, bytes(data), suite, utf8("header"));
    state = newState;
    return { data: encode({ wireformat: "mls_private_message", privateMessage }) };
  },
  async process({ data }) {
    const message = decode(data);
    assert.ok(message.wireformat === "mls_private_message" || message.wireformat === "mls_public_message");
    const result = await mls.processMessage(message, state, mls.emptyPskIndex, mls.acceptAll, suite);
    state = result.newState;
    return { removed: state.groupActiveState.kind === "removedFromGroup", ...(result.kind === "applicationMessage" && { data: result.message }) };
  },
  async export({ data }) {
    const { exporterSecret, epochAuthenticator } = state.keySchedule;
    return { data: await mls.mlsExporter(exporterSecret, "interop", bytes(data), 48, suite), authenticator: epochAuthenticator };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Request} */
  const request = JSON.parse(line);
  const answer = await operations[request.op](request);
  console.log(JSON.stringify(answer, (_, value) => (value instanceof Uint8Array ? mls.bytesToBase64(value) : value)));
}
