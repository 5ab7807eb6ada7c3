package profile

import (
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
)

// Move changes where a folder's profile finds its operator, and reports whether the
// folder has one of the airdress. A running device follows when it next dials.
func Move(folder string, airdress protocol.Hash, to link.Endpoint) (found bool, err error) {
	p, found, err := Lookup(folder, airdress)
	if !found || p.Endpoint == to {
		return found, err
	}
	return true, update(folder, func(profiles []Profile) []Profile {
		if i := indexOf(profiles, airdress); i >= 0 {
			profiles[i].Endpoint = to
		}
		return profiles
	})
}
