package protocol_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func fixedSecret(t testing.TB) secret.Key {
	return Must(secret.FromBytes(bytes.Repeat([]byte{7}, secret.Size)))(t)
}

// FuzzLinks checks that what is accepted is regular, and never plain HTTP to another machine.
func FuzzLinks(f *testing.F) {
	invitation := protocol.Invitation{Secret: fixedSecret(f), Roster: protocol.Head{Seq: 1}}
	for _, invitation.Operator = range []string{"https://Example.org/a%20b/", "http://[::1]:80", "http://example.org", "https://[fe80::1%25en0]"} {
		f.Add(" <" + invitation.Link(protocol.ForSignIn) + ">\r\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := protocol.ParseLink(text, protocol.ForSignIn)
		if err != nil {
			return
		}
		link := got.Link(protocol.ForSignIn)
		Equal(t, Must(protocol.ParseLink(link, protocol.ForSignIn))(t).Link(protocol.ForSignIn), link)
		Equal(t, Failure(protocol.ParseLink(link, protocol.ForSetup)) != nil, true)
		address := Must(url.Parse(got.Operator))(t)
		Equal(t, address.Scheme == "https" || protocol.IsLoopback(address.Hostname()), true)
	})
}

func FuzzCodes(f *testing.F) {
	f.Add("abcd-efgh jkmn–oil0")
	f.Add("ABCD-EFGH")
	f.Fuzz(func(t *testing.T, text string) {
		Equal(t, string(Must(protocol.Unspell(strings.ToLower(protocol.Spell([]byte(text)))))(t)), text)
		var code, again protocol.Code
		if code.UnmarshalText([]byte(text)) == nil {
			Check(t, again.UnmarshalText([]byte(code.String())))
			Equal(t, again, code)
		}
		var id protocol.ID
		if id.UnmarshalText([]byte(text)) == nil {
			Equal(t, id.String(), strings.ToLower(strings.TrimSpace(text)))
		}
	})
}

// FuzzItems checks that nothing verifies but the items that were signed, each with its own proof.
func FuzzItems(f *testing.F) {
	key := ed25519.NewKeyFromSeed(fixedSecret(f).Reveal())
	batch := make([]protocol.Unsigned, 5)
	for i := range batch {
		batch[i] = protocol.Unsigned{Header: protocol.Header{Kind: protocol.KindSealed, Counter: uint64(i)}, Body: []byte{byte(i)}}
	}
	signed := map[string]bool{}
	for _, item := range protocol.Sign(key, batch...) {
		signed[string(protocol.Encode(item))] = true
		f.Add(protocol.Encode(item))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		item, err := protocol.Decode[protocol.Item](encoded)
		if err != nil {
			return
		}
		verified := Failure(item.Open()) == nil && new(protocol.Verifier).Verify(key.Public().(ed25519.PublicKey), &item) == nil
		Equal(t, verified, signed[string(protocol.Encode(item))])
	})
}

// FuzzFrames checks that what a client has decoded keeps its meaning when it is stored.
func FuzzFrames(f *testing.F) {
	f.Add(protocol.Encode(protocol.Frame{Number: 1, Result: protocol.Encode("done")}))
	f.Add(protocol.Encode(protocol.Frame{Log: protocol.RosterLog, Records: [][]byte{{1}}, Base: &protocol.Base{Snapshot: []byte{2}}}))
	f.Add(protocol.Encode(protocol.Record{Seq: 1, Item: protocol.Unsigned{}.Item()}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		settles[protocol.Frame](t, encoded)
		if record, err := protocol.Decode[protocol.Record](encoded); err == nil {
			Same(t, protocol.Encode(record), encoded...)
		}
	})
}

func settles[T any](t *testing.T, encoded []byte) {
	if value, err := protocol.Decode[T](encoded); err == nil {
		again := Must(protocol.DecodePadded[T](protocol.EncodePadded(value)))(t)
		Same(t, protocol.Encode(again), protocol.Encode(value)...)
	}
}

func FuzzAssistantTokens(f *testing.F) {
	token := protocol.AssistantToken(protocol.Hash{1}, fixedSecret(f))
	f.Add(" " + token + "\n")
	f.Add(token[:40])
	f.Fuzz(func(t *testing.T, text string) {
		if airdress, key, ok := protocol.ParseAssistantToken(text); ok {
			// The last character has spare bits, and base64 skips line breaks.
			spelled, typed := protocol.AssistantToken(airdress, key), strings.Join(strings.Fields(text), "")
			Equal(t, spelled[:len(spelled)-1], typed[:len(typed)-1])
		}
	})
}

func FuzzPrintable(f *testing.F) {
	f.Add("a\x1b[2J\r\n\t\u009b\u202e\u2028\x7f\xff")
	f.Fuzz(func(t *testing.T, text string) {
		plain := protocol.Printable(text)
		Equal(t, protocol.IsOneLine(strings.NewReplacer("\n", "", "\t", "").Replace(plain)), true)
		Equal(t, protocol.Printable(plain), plain)
		if protocol.IsOneLine(text) {
			Equal(t, plain, text)
		}

		encoded := Must(json.Marshal(text))(t)
		var before, after any
		Check(t, json.Unmarshal(encoded, &before))
		Check(t, json.Unmarshal([]byte(protocol.PrintableJSON(encoded)), &after))
		Equal(t, reflect.DeepEqual(after, before) && protocol.IsOneLine(protocol.PrintableJSON(encoded)), true)
	})
}
