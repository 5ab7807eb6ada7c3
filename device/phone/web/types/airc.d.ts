// The JSON of the calls about AIRC.

interface AIRCAccount { device_id: string; label: string; handle: string; peers: { handle: string; consent: "pending" | "accepted" | "blocked" }[] }

interface OpenRequest { airc?: { handle: string; peer?: string; note?: string; incoming?: boolean } }

interface Calls {
  airc: [{}, AIRCAccount[]];
  airc_block: [{ device_id: string; handle: string }, {}];
  airc_release: [{ device_id: string }, {}];
}
