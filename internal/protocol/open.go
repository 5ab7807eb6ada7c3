package protocol

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/secret"
)

// The calls by which a sign-in reads open topics.
const (
	// OpOpenTopics lists them.
	OpOpenTopics Op[None, []OpenTopic] = "open_topics"
	// OpReadOpen returns the next plaintext records of one.
	OpReadOpen Op[ReadOpen, OpenPage] = "read_open"
)

// The calls by which a phone decides on hosted assistants.
const (
	// OpAssistants lists them.
	OpAssistants Op[None, []Assistant] = "assistants"
	// OpGrantAssistant adds one, or replaces its token.
	OpGrantAssistant Op[Assistant, None] = "grant_assistant"
	// OpSuspendAssistant sets one's Suspended.
	OpSuspendAssistant Op[Assistant, None] = "suspend_assistant"
	// OpRevokeAssistant deletes the one with a name.
	OpRevokeAssistant Op[string, None] = "revoke_assistant"
)

// AssistantPath is where an operator serves MCP to hosted assistants.
const AssistantPath = "/mcp"

// OpenTopic is an open topic as the operator lists it.
type OpenTopic struct {
	// Policy is the record in which a phone named the topic and opened it.
	Policy  []byte `cbor:"1,keyasint"`
	LastSeq uint64 `cbor:"2,keyasint"`
}

// ReadOpen selects the records of an open topic after a position.
type ReadOpen struct {
	Log   LogID  `cbor:"1,keyasint"`
	After uint64 `cbor:"2,keyasint"`
}

// OpenPage is the plaintext records among those up to Through.
type OpenPage struct {
	Records [][]byte `cbor:"1,keyasint,omitempty"`
	Through uint64   `cbor:"2,keyasint"`
}

// Assistant is a hosted assistant's grant.
type Assistant struct {
	Name string `cbor:"1,keyasint" json:"name"`
	// Token is the TokenHash of its secret. It is never listed.
	Token     Hash `cbor:"2,keyasint,omitzero" json:"-"`
	Suspended bool `cbor:"3,keyasint,omitempty" json:"suspended"`
	Granted   Time `cbor:"4,keyasint,omitempty" json:"-"`
}

const assistantTokenPrefix = "airdress_assistant_"

// AssistantToken spells the bearer token of a hosted assistant.
func AssistantToken(airdress Hash, key secret.Key) string {
	return assistantTokenPrefix + base64.RawURLEncoding.EncodeToString(slices.Concat(airdress[:], key.Reveal()))
}

// ParseAssistantToken reverses AssistantToken.
func ParseAssistantToken(text string) (airdress Hash, key secret.Key, ok bool) {
	text, ok = strings.CutPrefix(strings.TrimSpace(text), assistantTokenPrefix)
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if !ok || err != nil {
		return airdress, key, false
	}
	key, err = secret.FromBytes(raw[copy(airdress[:], raw):])
	return airdress, key, err == nil
}
