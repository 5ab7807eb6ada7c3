package registry

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/gowebpki/jcs"

	"github.com/airdress/airdress/internal/fault"
)

const algorithm = "ed25519:"

// unspell reads either alphabet of base64, padded or not. It returns nil for anything else.
func unspell(text string) []byte {
	text = strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(text), algorithm), "=")
	raw, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(text))
	if err != nil {
		return nil
	}
	return raw
}

// parseKey reads a public key as its 32 bytes or as SPKI, which may be in PEM. No text is no key.
func parseKey(what, text string) (ed25519.PublicKey, error) {
	raw := unspell(text)
	if block, _ := pem.Decode([]byte(text)); block != nil {
		raw = block.Bytes
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	} else if len(raw) == ed25519.PublicKeySize {
		return raw, nil
	}
	parsed, _ := x509.ParsePKIXPublicKey(raw) // nil is no Ed25519 key either
	if key, is := parsed.(ed25519.PublicKey); is {
		return key, nil
	}
	return nil, fault.New(fault.Invalid, "%s is no Ed25519 public key", what).WithHint("write ed25519: and the base64 of its 32 bytes")
}

func spellKey(key ed25519.PublicKey) string {
	if key == nil {
		return ""
	}
	return algorithm + base64.StdEncoding.EncodeToString(key)
}

// checkSignable refuses JSON that has no canonical form, and so could mean one thing to its signer and another to its reader.
func checkSignable(value []byte) error {
	if value == nil {
		return nil
	}
	if _, err := jcs.Transform(value); err != nil {
		return fault.New(fault.Invalid, "the JSON repeats a name, or holds a number or an escape that not every reader takes")
	}
	return nil
}

// without returns a JSON object less one member.
func without(object []byte, name string) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return nil
	}
	delete(members, name)
	return encode(members)
}

// encode returns JSON that is not made safe for HTML, since it is never served as that.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return nil
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// pythonForm returns JSON as Python's json.dumps writes it with sorted keys: numbers as they were sent, and only ASCII.
func pythonForm(object []byte) (ascii []byte) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(object))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return nil
	}
	for _, unit := range utf16.Encode(bytes.Runes(encode(value))) {
		if unit > '~' {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		} else {
			ascii = append(ascii, byte(unit))
		}
	}
	return ascii
}

// verify checks a signature over a JSON object, in the form of RFC 8785 or in Python's.
func verify(key ed25519.PublicKey, object []byte, signature string) error {
	if key == nil {
		return fault.New(fault.Unverified, "there is a signature, and no public key to verify it with").
			WithHint("register with a publicKey, or send no signature")
	}
	canonical, err := jcs.Transform(object)
	if raw := unspell(signature); err == nil && (ed25519.Verify(key, canonical, raw) || ed25519.Verify(key, pythonForm(object), raw)) {
		return nil
	}
	return fault.New(fault.Unverified, "the signature does not verify").WithHint("sign the JSON with sorted keys and no spaces, under the registered key")
}

// sign returns a signature that verify accepts.
func sign(key ed25519.PrivateKey, object []byte) (string, error) {
	canonical, err := jcs.Transform(object)
	return base64.StdEncoding.EncodeToString(ed25519.Sign(key, canonical)), err
}
