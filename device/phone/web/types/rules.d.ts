// The calls of app/rules.go.

interface Listener { device_id: string; label: string; listed: boolean; permanent: boolean }
interface Audience { restricted: boolean; subscription: string; agents: Listener[] }

interface Calls {
  audience: [{ topic: string }, Audience];
  restrict: [{ topic: string; device_ids: string[] }, Topic];
  unrestrict: [{ topic: string }, Topic];
  subscribe: [{ topic: string; subscription: string; device_ids: string[] }, Topic];
  checks_secrets: [{}, boolean];
  check_secrets: [{ on: boolean }, {}];
}
