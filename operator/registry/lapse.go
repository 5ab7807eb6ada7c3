package registry

import (
	"cmp"
	"crypto/ed25519"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// Most clients forget their token when they stop, and sign no registration. Nothing tells one that has restarted from
// a stranger, so neither is given what the handle had. But a silent handle that nobody has come to rely on can be registered anew.

// useLag is how far a guest's Used may be behind, so that few of its reads are also writes.
const useLag = 2 * time.Minute

// noteUse keeps the handle of a guest that only reads or sends from lapsing.
func (c *call) noteUse() {
	if c.me == nil || c.me.Profile.Lasting || c.now().Sub(c.me.Profile.Used) < useLag {
		return
	}
	_ = c.changeAsMe(func(tx *Tx, me *store.Registrant) error { // if this fails, its next call tries again
		me.Profile.Used = tx.now
		return tx.q.SaveRegistrant(me)
	})
}

// mayLapse reports whether silence lets a handle be registered anew with some keys.
// A handle stays with its key, whose holder can so always take it back by signing.
func (r *Registry) mayLapse(q store.Queries, who *store.Registrant, key, recovery ed25519.PublicKey) (bool, error) {
	switch p := &who.Profile; {
	case !who.IsGuest(), who.Tenure != store.Holding, p.Lasting, p.Key != nil && (!p.Key.Equal(key) || recovery != nil):
		return false, nil
	case len(r.peers) > 0, r.admission == Approve: // another registry, or a phone, may know it
		return false, nil
	}
	known, err := q.IsKnown(who.Handle)
	return !known && err == nil, err
}

// checkLapsed refuses a taken handle to a caller that has proved nothing, unless it has lapsed.
func (r *Registry) checkLapsed(q store.Queries, who *store.Registrant, wanted *store.RegistrantProfile, now protocol.Time) error {
	may, err := r.mayLapse(q, who, wanted.Key, wanted.RecoveryKey)
	if !may || now.Sub(max(who.Profile.Used, who.Seen)) < airc.StrangerLapse+useLag {
		return cmp.Or(err, errNotYours(who.Handle))
	}
	return nil
}
