package systest

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/vaultfile"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
)

// spellings returns the ways in which a log line might hold some bytes.
func spellings(secret string) []string {
	raw := []byte(secret)
	return []string{
		secret, strings.Trim(strconv.Quote(secret), `"`), strings.Trim(fmt.Sprintf("%d", raw), "[]"), hex.EncodeToString(raw),
		base64.RawStdEncoding.EncodeToString(raw), base64.RawURLEncoding.EncodeToString(raw),
	}
}

// secretless fails if a file holds one of the texts, the secret inside one, or any machine's token, folder secret,
// device seed or bus key. No vault may be open.
func (s *script) secretless(args []string) {
	secrets := s.keysOfAllMachines()
	for _, text := range args[1:] {
		secrets = append(secrets, text)
		for _, purpose := range []protocol.Purpose{protocol.ForSetup, protocol.ForSignIn} {
			if invitation, err := protocol.ParseLink(text, purpose); err == nil {
				secrets = append(secrets, text[strings.Index(text, "#")+1:], string(invitation.Secret.Reveal()))
			}
		}
		if _, key, ok := protocol.ParseAssistantToken(text); ok {
			secrets = append(secrets, string(key.Reveal()))
		}
	}
	content := s.ReadFile(args[0])
	for _, secret := range secrets {
		for _, spelling := range spellings(secret) {
			if strings.Contains(content, spelling) {
				s.Fatalf("%s holds %q", args[0], spelling)
			}
		}
	}
	fmt.Fprintf(s.Stdout(), "looked for %d secrets\n", len(secrets))
}

func (s *script) keysOfAllMachines() (keys []string) {
	t, ctx := s.t, s.t.Context()
	for _, home := range Must(filepath.Glob(filepath.Join(s.Getenv("HOMES"), "*")))(t) {
		folders := profile.Under(home)
		for _, p := range Must(profile.Load(folders.SignIns))(t) {
			keys = append(keys, string(p.Token.Reveal()))
		}
		for _, dir := range []string{folders.Agent, folders.Phone} {
			for _, p := range Must(profile.Load(dir))(t) {
				key := Must(keystore.Open(ctx, dir, keystore.Options{Passphrase: func() (string, error) { return s.Getenv("PASSPHRASE"), nil }}))(t)
				keys = append(keys, string(key.Reveal()))
				file := Must(vaultfile.Open(ctx, filepath.Join(dir, p.Key()+".vault")))(t)
				v := Must(vault.Open(file, key, p.Airdress))(t)
				Check(t, vault.Each(v, vault.Identity, func(_ []byte, row any) { keys = append(keys, keySized(row, p.Airdress)...) }))
				Check(t, vault.Each(v, vault.BusKeys, func(_ []byte, held bus.Keys) {
					keys = append(keys, string(held.Naming.Reveal()))
					for _, epoch := range held.Epochs {
						keys = append(keys, string(epoch.Reveal()))
					}
				}))
				Check(t, file.Close())
			}
		}
	}
	return keys
}

// keySized returns every string of 32 bytes in a decoded row, but for one that is public.
func keySized(row any, public protocol.Hash) (found []string) {
	switch row := row.(type) {
	case []byte:
		if len(row) == len(public) && protocol.Hash(row) != public {
			return []string{string(row)}
		}
	case []any:
		for _, part := range row {
			found = append(found, keySized(part, public)...)
		}
	case map[any]any:
		for _, part := range row {
			found = append(found, keySized(part, public)...)
		}
	}
	return found
}
