package contact

import (
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

func FuzzWhatStrangersSend(f *testing.F) {
	k := newKnock(secret.New())
	for _, seed := range [][]byte{k.Sign(key), k.Profile, listingOf(ghost, k.Relay), []byte(ghost), []byte(ghost.Record(did)), protocol.Encode(Ask{Purpose: ToAdd, Relay: k.Relay})} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = OpenKnock(data, k.Line, k.To, noon)
		_, _, _ = OpenListing(data, ghost, noon)
		_, _ = ghost.Judge([]string{string(data)}, did)
		_, _ = OpenClaim(data)
		if p, err := OpenProfile(data); err == nil && p.DID != did {
			t.Errorf("a profile passed for %s", p.DID)
		}
		if ask, err := OpenAsk(data); err == nil && !protocol.IsOneLine(ask.Words()) {
			t.Errorf("a request is worded as %q", ask.Words())
		}
		if handle, err := ParseHandle(string(data)); err == nil && handle.Check() != nil {
			t.Errorf("%q is not regular", handle)
		}
	})
}
