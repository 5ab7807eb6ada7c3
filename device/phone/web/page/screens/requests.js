// What waits for the owner's answer.

import { h, keyed } from "../dom.js";
import { sentence } from "../format.js";
import { icon } from "../icons.js";
import { avatar, button, confirm, countdown, empty, pane, pill, row, spelled } from "../parts.js";
import { call, now, Refusal, state } from "../phone.js";
import { aircKinds } from "./airc.js";
import { contactKinds } from "./contacts.js";
import { profileFacts } from "./onboarding.js";
import { permission } from "./prompts.js";

/**
 * How one kind of request is shown. A kind that is not listed gets the plainest card.
 * @typedef {object} Kind
 * @property {string} name
 * @property {import("../icons.js").Icon} icon
 * @property {boolean} [compare] whether the asker shows a code, which the owner must compare
 * @property {(request: OpenRequest) => import("../dom.js").Child} [details]
 * @property {(request: OpenRequest, grant: () => Promise<void>) => Promise<unknown>} [approve] what comes before grant
 * @property {(request: OpenRequest) => string} [verb] in place of "Approve"
 * @property {Record<string, string>} [endings] its own words for some outcomes
 */

/** @type {Record<string, Kind>} */
export const kinds = {
  join: { name: "New device", icon: "machine", compare: true, details: ({ profile }) => profileFacts(profile) },
  renewal: { name: "Renewal", icon: "machine", details: ({ profile }) => profileFacts(profile) },
  permission,
  ...contactKinds,
  ...aircKinds,
  assignment: { name: "Assignment", icon: "chat" },
  policy: { name: "Topic policy", icon: "hash" },
  phone: {
    name: "New phone", icon: "phone", compare: true,
    approve: ({ label }, grant) => confirm({
      title: `Make “${label}” a phone?`, verb: "Make it a phone",
      text: "It can then do all that this phone can, and revoke this one. Go on only if you are holding it and it shows the same code.",
    }, grant),
  },
};

/** @type {Map<string, string>} What became of each request that has ended, by its code. */
const outcomes = new Map();
/** @type {Set<string>} The requests whose answer is on its way. */
const answering = new Set();
let lastEnded = 0;

/** @type {(code: string, outcome: string) => void} */
function end(code, outcome) {
  outcomes.set(code, outcome);
  lastEnded = Date.now();
}

/** @type {(verb: "approve" | "decline", code: string) => Promise<void>} */
async function answer(verb, code) {
  answering.add(code);
  try {
    await call(verb, { code });
    end(code, verb === "approve" ? "Approved" : "Declined");
  } finally {
    answering.delete(code);
  }
}

/** @param {string} code */
async function learnOutcome(code) {
  /** @type {Record<string, string | undefined>} */
  const words = { approved: "Approved", declined: "Declined", withdrawn: "Withdrawn", expired: "Expired" };
  const ended = await call("outcome", { code }).catch((error) => {
    if (error instanceof Refusal && error.code === "not_found") return "expired";
    throw error;
  });
  const word = words[ended];
  if (word && !outcomes.has(code) && !answering.has(code)) end(code, word + (ended === "approved" || ended === "declined" ? " elsewhere" : ""));
}

/** @param {{request: OpenRequest, outcome?: string, online: boolean}} shown */
function draw({ request, outcome, online }) {
  const kind = kinds[request.kind] ?? { name: "Request", icon: "shield" };
  const grant = () => answer("approve", request.code);
  const approve = () => (kind.approve ? kind.approve(request, grant) : grant());
  const granted = outcome?.startsWith("Approved");
  return h("article", { id: request.code, class: `card request${outcome ? " ended" : ""}`, "aria-label": `${kind.name}: ${request.label}` },
    row({ lead: avatar(request.label, kind.icon), title: request.label, text: [kind.name, request.harness].filter(Boolean).join(" · "), end: !outcome && countdown(request.expires_at) }),
    h("p", {}, `Asks ${request.asks}.`), kind.details?.(request),
    request.remark && h("p", "muted small", request.remark),
    request.obstacle && h("p", "problem", `It cannot be approved here. ${sentence(request.obstacle)}`),
    kind.compare ? h("div", {}, spelled(request.code), h("p", "muted small", "Approve only if it shows this code too.")) : h("p", {}, pill(request.code)),
    outcome
      ? h("p", { class: `outcome${granted ? " good" : ""}`, role: "status" }, icon(granted ? "check" : "close"), kind.endings?.[outcome] ?? outcome)
      : h("div", "choices", button({ class: "button", disabled: !online }, () => answer("decline", request.code), "Decline"),
        button({ class: "button primary", disabled: !online || Boolean(request.obstacle) }, approve, kind.verb?.(request) ?? "Approve")));
}

const open = () => state.requests.filter(({ code, expires_at }) => !outcomes.has(code) && Date.parse(expires_at) > now());

/** @type {import("../shell.js").Screen} */
export const requests = {
  path: "requests", title: "Requests", icon: "shield",
  badge: () => open().length,
  main() {
    // An ended request keeps its place, so that no other slides under a finger. The
    // ended ones make room for a new one only if nothing has been answered for a while.
    /** @type {Map<string, OpenRequest>} */
    const seen = new Map();
    const list = h("div", "cards");
    const show = keyed(list, ({ request }) => request.code, draw,
      empty("shield", "Nothing is waiting", "When a machine asks to join, or an agent needs your say, it shows up here."));
    const unknown = empty("shield", "Not connected", "Requests show once the operator can be reached.");
    const redraw = () => {
      show([...seen.values()].map((request) => ({ request, outcome: outcomes.get(request.code), online: state.online })));
      unknown.hidden = state.online || seen.size > 0;
      list.hidden = !unknown.hidden;
    };
    return {
      node: pane({ title: "Requests" }, h("div", "scroll board answers", list, unknown)),
      async refresh() {
        const waiting = new Map(open().map((request) => [request.code, request]));
        const quiet = Date.now() - lastEnded > 3000 && [...seen.keys()].every((code) => outcomes.has(code));
        if (waiting.size && quiet) seen.clear();
        const [first] = [...waiting.keys()].some((code) => seen.has(code)) ? [] : waiting.keys();
        for (const [code, request] of waiting) seen.set(code, request);
        redraw();
        if (first) document.getElementById(first)?.scrollIntoView({ block: "nearest" }); // or ended ones could hide it
        const gone = [...seen.keys()].filter((code) => state.online && !waiting.has(code) && !outcomes.has(code) && !answering.has(code));
        await Promise.all(gone.map(learnOutcome));
        redraw();
      },
    };
  },
};
