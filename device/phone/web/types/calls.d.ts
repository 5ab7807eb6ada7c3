// The JSON of package app's calls. Another file may add to Calls and to the other interfaces.

interface Fault { code: string; message: string; hint: string }

type Standing = "not_approved" | "approved" | "renewal_due" | "expired" | "suspended" | "revoked";

interface Device {
  device_id: string; label: string; role: "phone" | "agent"; harness: string; standing: Standing;
  expires_at?: string; online: boolean; last_active?: string;
}

interface OpenRequest {
  code: string; kind: string; label: string; harness?: string; device_id: string; asks: string;
  conversation_id?: string; topic?: string; expires_at: string;
}

interface ChatMessage {
  message_id: string; seq: number; from: string; from_role: string; from_session?: string; from_self: boolean;
  text: string; at: string; reply_to?: string;
}

interface Conversation {
  conversation_id: string; title: string; active: boolean; members: Device[];
  last: ChatMessage | null; unread: number; more_unread: boolean;
}

interface Overview {
  phase: "unpaired" | "waiting" | "ready" | "stopped" | "broken";
  problem: Fault | null; online: boolean; catching_up: number; now: string;
  name: string; fingerprint: string; operator: string; device_id: string; label: string; standing: Standing; code?: string;
  retirable: Device[]; requests: OpenRequest[]; conversations: Conversation[]; alerts: { at: string; message: string }[];
}

interface BusItem {
  id: string; seq: number; topic: string; kind: string; from_session: string; from_label: string; from_device: string;
  to_session?: string; content: string; in_reply_to?: string; action?: string; name?: string; paths?: string[];
  sent_at: string; signed_by: string;
}

interface Post { seq: number; item?: BusItem; problem?: string; data?: string; owner: boolean }
interface Line { seq: number; message?: ChatMessage; problem?: string }
interface Topic { name: string; visibility: string; require_device_signature: boolean; retention_hours: number; last_seq: number }
interface Session { id: string; name: string; label: string; device: string; topics: string[] }
interface Claim { topic: string; name: string; holder_session: string; holder_device: string; token: number; expires_at: string; paths?: string[] }
interface StateKey { key: string; version: number; writer?: string; written_at?: string }

/** A part of a log: what came after a position, or a screenful up to one, or the last screenful. */
interface Part { after?: number; through?: number }
interface Stretch<T> { entries: T[]; after: number; through: number; earlier: boolean }
interface Saying { text: string; reply_to?: string; once: string }
interface Invited { purpose: "setup" | "signin"; operator: string; recovery_code?: string }

/** Each call's arguments and result. */
interface Calls {
  overview: [{}, Overview];
  wake: [{}, {}];
  read_link: [{ link: string }, Invited];
  join: [{ link: string; label: string }, {}];
  found: [{ link: string; name: string; label: string; recovery_code: string }, {}];
  recover: [{ operator: string; label: string; recovery_code: string }, {}];
  move: [{ operator: string }, {}];
  settle: [{}, {}];
  erase: [{}, {}];

  approve: [{ code: string }, OpenRequest];
  decline: [{ code: string }, OpenRequest];
  outcome: [{ code: string }, string];

  devices: [{}, Device[]];
  suspend: [{ device_id: string }, {}];
  resume: [{ device_id: string }, {}];
  revoke: [{ device_id: string }, {}];
  link: [{ app: string }, { link: string; qr: boolean[][] }];

  start_conversation: [{ title: string }, string];
  messages: [{ conversation_id: string } & Part, Stretch<Line>];
  mark_read: [{ conversation_id: string; through: number }, {}];
  send: [{ conversation_id: string } & Saying, {}];
  assign: [{ conversation_id: string; device_id: string }, {}];
  unassign: [{ conversation_id: string; device_id: string }, {}];

  topics: [{}, Topic[]];
  last_post: [{ topic: string }, Post | null];
  items: [{ topic: string } & Part, Stretch<Post>];
  thread: [{ id: string } & Part, Stretch<Post>];
  post: [{ topic?: string; to_session?: string } & Saying, {}];
  sessions: [{}, Session[]];
  claims: [{}, Claim[]];
  break_claim: [{ topic: string; name: string; token: number }, {}];
  keys: [{ topic: string }, StateKey[]];
  value: [{ topic: string; key: string }, string];
}

/** Trusted Types, which TypeScript's library lacks. A browser without them takes plain strings. */
interface Window {
  trustedTypes?: { createPolicy(name: string, rules: { createScriptURL(url: string): string }): { createScriptURL(url: string): string } };
}
