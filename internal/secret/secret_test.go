package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

type holder struct {
	Exported   secret.Key
	unexported secret.Key
}

// outputs returns every way of showing one key, alone and inside other values.
func outputs(key *secret.Key) string {
	var out strings.Builder
	for _, value := range []any{*key, key, holder{*key, *key}, &holder{*key, *key}, []secret.Key{*key}, map[string]any{"k": *key}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%X", "%d"} {
			fmt.Fprintf(&out, verb+"\n", value)
		}
		for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
			slog.New(handler).Info("it", "value", value)
		}
		encoded, err := json.Marshal(value)
		fmt.Fprintln(&out, string(encoded), err)
	}
	return out.String()
}

func TestAKeyIsNeverShown(t *testing.T) {
	t.Parallel()
	raw := []byte("zyxwvutsrqponmlkjihgfedcba987654")
	key := Must(secret.FromBytes(raw))(t)
	shown, part := strings.ToLower(outputs(&key)), raw[:6]
	for _, form := range []string{
		string(part), hex.EncodeToString(part), base64.StdEncoding.EncodeToString(part), "122 121 120", "122,121,120", "0x7a, 0x79",
	} {
		if strings.Contains(shown, strings.ToLower(form)) {
			t.Errorf("the key shows as %q in:\n%s", form, shown)
		}
	}
	Equal(t, fmt.Sprintf("%x", key), "[secret]")
	Equal(t, slog.AnyValue(key).Resolve().String(), "[secret]")
	if _, err := json.Marshal(holder{Exported: key}); err == nil {
		t.Error("JSON takes a key")
	}
}

func TestOnlyTheSameKeyAndContextOpenASeal(t *testing.T) {
	t.Parallel()
	key, other := secret.New(), secret.New()
	rapid.Check(t, func(r *rapid.T) {
		plain, bound := rapid.SliceOf(rapid.Byte()).Draw(r, "plaintext"), rapid.SliceOf(rapid.Byte()).Draw(r, "context")
		sealed := key.Seal(plain, bound)
		if back, err := key.Open(sealed, bound); err != nil || !bytes.Equal(back, plain) || bytes.Equal(sealed, key.Seal(plain, bound)) {
			r.Fatalf("it does not open, or sealing repeats itself: %v", err)
		}
		at, changed := rapid.IntRange(0, len(sealed)-1).Draw(r, "at"), bytes.Clone(sealed)
		changed[at]++
		for i, err := range []error{
			Failure(other.Open(sealed, bound)), Failure(key.Open(sealed, append(bound, 0))),
			Failure(key.Open(changed, bound)), Failure(key.Open(sealed[:at], bound)),
		} {
			if !errors.Is(err, secret.ErrOpen) {
				r.Fatalf("case %d gave %v", i, err)
			}
		}
	})
}

func TestEachPurposeHasItsOwnSubkey(t *testing.T) {
	t.Parallel()
	key := secret.New()
	subkey := key.Derive("ab", []byte("c"))
	Equal(t, subkey.Equal(key.Derive("ab", []byte("c"))), true)
	for _, other := range []secret.Key{key, key.Derive("a", []byte("bc")), key.Derive("ab", nil), secret.New().Derive("ab", []byte("c"))} {
		Equal(t, subkey.Equal(other), false)
	}
}

func TestAKeyOwnsExactlyItsBytes(t *testing.T) {
	t.Parallel()
	raw := make([]byte, secret.Size)
	key := Must(secret.FromBytes(raw))(t)
	raw[0] = 1
	Equal(t, key.Reveal()[0], 0)
	if Failure(secret.FromBytes(raw[1:])) == nil || Failure(secret.Key{}.MarshalBinary()) == nil {
		t.Error("a short key or no key was accepted")
	}
}
