package contact

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/airdress/airdress/internal/protocol"
)

const (
	schemaVersion = "v0.5"
	keyPrefix     = "ed25519:"
)

// Profile is a device's signed word on who it is. Its Handle is only a claim until a lookup confirms it.
type Profile struct {
	DID    DID    `json:"did"`
	Handle Handle `json:"handle"`
	Persona
	PublicKey     string    `json:"public_key"`
	SchemaVersion string    `json:"schema_version"`
	SignedAt      time.Time `json:"signed_at"`
	Signature     string    `json:"signature,omitempty"`

	// Key is PublicKey, decoded.
	Key ed25519.PublicKey `json:"-"`
}

// SignProfile returns a profile as JSON. The signature is over its canonical form (RFC 8785) without that
// field. This starts with a brace, as nothing else does that a device signs.
func SignProfile(key ed25519.PrivateKey, handle Handle, persona Persona, now protocol.Time) []byte {
	public := key.Public().(ed25519.PublicKey)
	p := Profile{
		DID: DIDOf(public), Handle: handle, Persona: persona,
		PublicKey: keyPrefix + base64.StdEncoding.EncodeToString(public), SchemaVersion: schemaVersion, SignedAt: now.UTC(),
	}
	if persona.Now != nil {
		p.Now = &Activity{Text: persona.Now.Text, Since: persona.Now.Since.UTC(), TTL: persona.Now.TTL}
	}
	unsigned, _ := canonical(p) // a persona that passed Check encodes
	p.Signature = base64.StdEncoding.EncodeToString(ed25519.Sign(key, unsigned))
	signed, _ := canonical(p)
	return signed
}

func canonical(value any) (jsontext.Value, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	text := jsontext.Value(encoded)
	err = text.Canonicalize()
	return text, err
}

// OpenProfile checks a profile's form, its signature, and that its DID is that of its key.
// Fields that this release does not know are signed too, and are passed over.
func OpenProfile(signed []byte) (*Profile, error) {
	var p Profile
	var fields map[string]jsontext.Value
	if len(signed) > maxProfile || json.Unmarshal(signed, &fields) != nil || json.Unmarshal(signed, &p) != nil {
		return nil, unverified("the profile is malformed or too long")
	}
	delete(fields, "signature")
	unsigned, formErr := canonical(fields)
	encodedKey, isEd25519 := strings.CutPrefix(p.PublicKey, keyPrefix)
	key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
	signature, signatureErr := base64.StdEncoding.DecodeString(p.Signature)
	switch {
	case !isEd25519 || keyErr != nil || len(key) != ed25519.PublicKeySize:
		return nil, unverified("the profile holds no Ed25519 key")
	case DIDOf(key) != p.DID:
		return nil, unverified("the profile's DID is not that of its key")
	case formErr != nil || signatureErr != nil || !ed25519.Verify(key, unsigned, signature):
		return nil, unverified("the profile is not signed by its key")
	case p.SchemaVersion != schemaVersion:
		return nil, unverified("the profile is not of version %s", schemaVersion)
	}
	if err := p.Check(); err != nil {
		return nil, unverified("in the profile, %v", err)
	}
	p.Key = key
	return &p, p.Handle.Check()
}

// CheckFresh refuses a profile that is dated ahead, or that its device has not signed again for ProfileLife.
func (p *Profile) CheckFresh(now protocol.Time) error {
	switch age := now.UTC().Sub(p.SignedAt); {
	case age < -2*protocol.MaxClockSkew:
		return unverified("the profile is dated in the future")
	case age > ProfileLife:
		return unverified("the profile is stale: it was signed on %s", p.SignedAt.UTC().Format(time.DateOnly)).
			WithHint("its agent signs it again when it next runs")
	}
	return nil
}
