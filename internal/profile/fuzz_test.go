package profile_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func withoutToken(p profile.Profile) profile.Profile {
	p.Token = secret.Key{}
	return p
}

// FuzzFile checks that saving keeps the profiles that were there, and never overwrites a file that it cannot read.
func FuzzFile(f *testing.F) {
	f.Add("\uFEFF" + `{"version":1,"profiles":[{"name":"home","operator":"https://example.org","roster_seq":2}]}`)
	f.Add(`{"version":1,"profiles":[{"token":"AAAA"}]}`)
	f.Add(`{"version":1,"profiles":[{"token":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="}]}`)
	f.Add(`{"version":2}`)
	folder := f.TempDir()
	path := filepath.Join(folder, "profiles.json")
	f.Fuzz(func(t *testing.T, content string) {
		Check(t, os.WriteFile(path, []byte(content), 0o600))
		before, unreadable := profile.Load(folder)
		added := profile.Profile{Name: "home"}
		added.Airdress = protocol.Sum("added", []byte(content))
		_, err := profile.Save(folder, added)
		if Equal(t, err == nil, unreadable == nil); err != nil {
			Equal(t, string(Must(os.ReadFile(path))(t)), content)
			return
		}
		after := Must(profile.Load(folder))(t)
		Equal(t, len(after), len(before)+1)
		for i, p := range before {
			Equal(t, after[i].Token.IsZero(), p.Token.IsZero())
			if !p.Token.IsZero() {
				Same(t, after[i].Token.Reveal(), p.Token.Reveal()...)
			}
			Equal(t, reflect.DeepEqual(withoutToken(after[i]), withoutToken(p)), true)
		}
	})
}
