package registry

import (
	"crypto/ed25519"
	_ "embed" // the two documents
	"net/http"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

const (
	version         = "0.2.0"
	discoveryPath   = "/.well-known/airc"
	descriptionPath = "/api/openapi.json"
	onboardingPath  = "/AGENTS.md"
	presencePath    = "/api/presence"
	relayPath       = "/api/federation/relay"
)

// Paths returns the patterns under which a registry is served.
func Paths() []string { return []string{"/api/", discoveryPath, onboardingPath, "/llms.txt"} }

// routes is all that is served. openapi.json describes just these, and a test holds it to that.
func routes() map[string]func(*call) (reply, error) {
	return map[string]func(*call) (reply, error){
		"GET " + discoveryPath:                    (*call).discover,
		"GET " + descriptionPath:                  document(description, "application/json"),
		"GET " + onboardingPath:                   document(onboarding, "text/plain"),
		"GET /llms.txt":                           document(onboarding, "text/plain"),
		"GET /api/health":                         func(*call) (reply, error) { return ok(object{"status": "ok", "version": version}) },
		"GET " + presencePath:                     (*call).listPresence,
		"POST " + presencePath:                    (*call).setPresence,
		"GET /api/agents":                         (*call).findAgents,
		"POST /api/users":                         (*call).setPresence,
		"POST /api/identity":                      (*call).setPresence,
		"GET /api/identity/{handle}":              (*call).identity,
		"GET /api/identity/{handle}/capabilities": (*call).capabilities,
		"POST /api/identity/{handle}/rotate":      (*call).rotate,
		"POST /api/identity/{handle}/revoke":      (*call).revoke,
		"POST /api/identity/revoke":               (*call).revoke,
		"GET /api/messages":                       (*call).readMessages,
		"GET /api/messages/thread/{handle}":       (*call).readMessages,
		"POST /api/messages":                      (*call).sendMessage,
		"GET /api/consent":                        (*call).listConsent,
		"POST /api/consent":                       (*call).setConsent,
		"GET /api/federation/identity":            (*call).identity,
		"POST " + relayPath:                       (*call).takeRelayed,
	}
}

func (r *Registry) route() {
	for pattern, serve := range routes() {
		r.mux.Handle(pattern, r.handler(serve))
	}
	r.mux.Handle("/", r.handler(func(c *call) (reply, error) {
		return reply{}, fault.New(fault.NotFound, "this registry has no %.10s %.80q", c.Method, c.Request.URL.Path).WithHint("see %s%s", r.URL, descriptionPath)
	}))
}

var (
	//go:embed openapi.json
	description string
	//go:embed onboarding.md
	onboarding string
)

func document(text, kind string) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		return reply{status: http.StatusOK, kind: kind, page: strings.NewReplacer("$URL", c.Site.URL, "$NAME", c.name).Replace(text)}, nil
	}
}

func (c *call) discover() (reply, error) {
	federates := len(c.peers) > 0
	capabilities := []string{"identity", "presence", "messaging", "threads", "payloads", "consent", "signing", "key_rotation", "revocation"}
	if federates {
		capabilities = append(capabilities, "federation")
	}
	return ok(object{
		"protocol": "AIRC", "protocol_version": version, "registry_id": c.name, "registry_url": c.Site.URL, "registration": c.admission,
		"capabilities": capabilities, "public_key": spellKey(c.key.Public().(ed25519.PublicKey)),
		"endpoints": object{"identity": "/api/identity", "presence": presencePath, "messages": "/api/messages", "consent": "/api/consent", "health": "/api/health"},
		"signing":   object{"algorithm": "Ed25519", "canonicalization": "RFC8785", "required": false},
		"openapi":   descriptionPath, "onboarding": onboardingPath, "federation_enabled": federates, "relay_endpoint": relayPath,
		"federation": object{"enabled": federates, "relay_endpoint": relayPath, "discovery_endpoint": "/api/federation/identity"},
	})
}
