// Package profile remembers which airdresses a machine knows, and where things
// are kept. A profile holds no private key.
package profile

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
)

// Profile is one airdress as this machine knows it.
type Profile struct {
	// Name is what -A takes: the airdress's name, made unique on this machine.
	Name string
	link.Endpoint
	// Pass has no Token in the profile of a device or a phone.
	link.Pass
	// Device is the id of the device or phone whose profile this is.
	Device protocol.ID
	// Operator is the fingerprint by which the operator is known at a new address.
	Operator protocol.Hash
}

// Key names an airdress's files within a state folder.
func (p Profile) Key() string { return hex.EncodeToString(p.Airdress[:8]) }

// Folders says where things are kept by default. Only HOME decides, because editors strip other variables.
type Folders struct {
	SignIns, Agent, Phone, Operator string
}

// Defaults returns this user's folders.
func Defaults() (Folders, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Folders{}, fault.New(fault.Usage, "HOME is not set").WithHint("set HOME to this user's home folder")
	}
	return Under(home), nil
}

// Under returns the folders of the user with this home.
func Under(home string) Folders {
	state := filepath.Join(home, ".local", "state", "airdress")
	return Folders{
		SignIns: filepath.Join(home, ".config", "airdress"),
		Agent:   filepath.Join(state, "agent"), Phone: filepath.Join(state, "phone"), Operator: filepath.Join(state, "operator"),
	}
}

// Select returns the profile with a name or the start of a fingerprint, from
// the first folder that has it. Without a name it returns the oldest, so that
// signing in to a further airdress never redirects a running editor.
func Select(name string, folders ...string) (Profile, error) {
	name = protocol.CleanLabel(name)
	var names []string
	for _, folder := range folders {
		profiles, err := Load(folder)
		if err != nil {
			return Profile{}, err
		}
		for _, p := range profiles {
			if name == "" || protocol.Abbreviates(name, p.Airdress) || strings.EqualFold(p.Name, name) {
				return p, nil
			}
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	if len(names) == 0 {
		return Profile{}, fault.New(fault.NotSignedIn, "this machine is not signed in to an airdress")
	}
	return Profile{}, fault.New(fault.NotSignedIn, "this machine knows no airdress called %q", name).
		WithHint("-A takes one of: %s", strings.Join(names, ", "))
}

// IsUsual reports whether p is the profile that Select returns without a name.
func IsUsual(p Profile, folders ...string) bool {
	usual, err := Select("", folders...)
	return err == nil && usual.Airdress == p.Airdress
}

// Lookup returns a folder's profile of one airdress.
func Lookup(folder string, airdress protocol.Hash) (p Profile, found bool, err error) {
	profiles, err := Load(folder)
	if i := indexOf(profiles, airdress); i >= 0 {
		return profiles[i], true, nil
	}
	return Profile{}, false, err
}

func indexOf(profiles []Profile, airdress protocol.Hash) int {
	return slices.IndexFunc(profiles, func(p Profile) bool { return p.Airdress == airdress })
}

// Save adds or replaces a profile, and returns it with the name that it has in the folder.
func Save(folder string, p Profile) (Profile, error) {
	err := update(folder, func(profiles []Profile) []Profile {
		if i := indexOf(profiles, p.Airdress); i >= 0 {
			p.Name = profiles[i].Name
			profiles[i] = p
			return profiles
		}
		taken := func(other Profile) bool { return strings.EqualFold(other.Name, p.Name) }
		for n, wanted := 2, p.Name; slices.ContainsFunc(profiles, taken); n++ {
			p.Name = fmt.Sprintf("%s-%d", wanted, n)
		}
		return append(profiles, p)
	})
	return p, err
}

// Remove deletes a profile, and returns how many are left in the folder.
func Remove(folder string, airdress protocol.Hash) (left int, err error) {
	err = update(folder, func(profiles []Profile) []Profile {
		profiles = slices.DeleteFunc(profiles, func(p Profile) bool { return p.Airdress == airdress })
		left = len(profiles)
		return profiles
	})
	return left, err
}
