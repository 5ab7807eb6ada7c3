// The JSON of the calls about other people's agents.

type ContactState = "asking" | "waiting" | "comparing" | "active" | "stopped" | "ended" | "blocked";

interface ContactCard {
  did: string; name: string; petname?: string; handle?: string; lost_handle?: string; verified?: string; last_seen?: string;
  display_name?: string; emoji?: string; motto?: string; vibe?: string[]; pronouns?: string; now?: { text: string };
  state?: ContactState; why?: string; code?: string; sas?: string;
}

interface ContactAsk { purpose: "add" | "accept" | "compare" | "resume"; peer: ContactCard; relay_url: string; warning?: string }
interface ContactBook { device_id: string; label: string; self: ContactCard; contacts: ContactCard[]; at: string }

interface OpenRequest { handle?: string; contact?: ContactAsk }

interface Calls {
  contacts: [{}, ContactBook[]];
  disconnect: [{ device_id: string; did: string }, {}];
}
