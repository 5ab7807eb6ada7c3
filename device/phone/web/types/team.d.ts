// The JSON of the calls in ../app/team.go. A party is name@device, or "the owner".

type CardKind = "gate" | "suggestion" | "todo" | "live";

interface Evidence {
  number: number; label: string; status: string; note?: string; provided_by?: string; version?: number; remark?: string; judged_by?: string;
}

interface Participant { session: string; receipt?: string; note?: string }

interface Card {
  id: number; kind: CardKind; status: string; title: string; body?: string; by: string; note?: string; note_by?: string; updated_at: string;
  producer?: string; consumer?: string; owner?: string; evidence?: Evidence[]; waiting?: string[];
  category?: string; votes?: { up: number; down: number };
  assignee?: string; source?: string; participants?: Participant[];
  ended: boolean; awaits: boolean;
}

interface Step {
  kind: CardKind; once?: string; id?: number; title?: string; body?: string; assignee?: string; between?: string[];
  status?: string; evidence?: string; version?: number; note?: string; text?: string;
}

interface Overview { awaiting: number }

interface Calls {
  cards: [{}, Card[]];
  card: [{ id: number }, Card | null];
  card_messages: [{ id: number } & Part, Stretch<Post>];
  step: [Step, number];
}
