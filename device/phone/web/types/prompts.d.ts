// What requests enclose, and the calls for onboarding and notifications.

interface Prompt { session: string; tool: string; dir: string; input: { name: string; value: string }[] }
interface Profile { project?: string; role?: string; tools?: string[]; interests?: string[]; capabilities?: string[]; notes?: string }

interface OpenRequest { prompt?: Prompt; profile?: Profile; remark?: string; obstacle?: string }

interface Calls {
  profile: [{ device_id: string }, Profile];
  onboarding: [{}, boolean];
  require_onboarding: [{}, string];
  waive_onboarding: [{}, {}];
  push_settings: [{}, { key: string; endpoint: string }];
  push_to: [{ endpoint: string }, {}];
}
