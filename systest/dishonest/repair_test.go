package dishonest

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

var noise = Body(protocol.Encode(protocol.Commit{Message: []byte("noise"), Welcome: []byte("noise")}))

// wreck is a group with the phone, a rogue, an honest agent that is away, and whoever else a case adds.
type wreck struct {
	*Net
	log    protocol.LogID
	rogue  *Probe
	honest *Machine
	// back is the honest agent, if a case has brought it online.
	back *Probe
	// outside must not read what is written after the repair, and inside must.
	outside *Probe
	inside  *Machine
}

func (w *wreck) commit(listed []protocol.ID, added ...protocol.ID) {
	w.T.Helper()
	Check(w.T, w.rogue.Forge(protocol.Header{Log: w.log, Kind: protocol.KindCommit, Members: listed, Added: added}, noise))
}

func (w *wreck) spoil() { w.commit(members(w.Net, w.log)) }

func (w *wreck) spoilRemoval() {
	gone := w.Device("gone")
	if w.log != protocol.BusGroupLog {
		Must(w.Phone.Assign(w.Ctx(), w.log, "gone"))(w.T)
	}
	w.outside = gone.Probe().Online()
	Check(w.T, w.Phone.Member.Revoke(w.Ctx(), w.outside.ID()))
	w.commit(slices.DeleteFunc(members(w.Net, w.log), func(id protocol.ID) bool { return id == w.outside.ID() }))
}

func (w *wreck) spoilAddition() {
	w.inside = w.SignedIn("newcomer")
	request := Must(w.Phone.Request(w.Ctx(), w.inside.Ask()))(w.T)
	w.inside.Stop()
	Check(w.T, w.Phone.Grant(w.Ctx(), request.Request))
	w.commit(append(members(w.Net, w.log), request.Device), request.Device)
}

// spoilWelcome holds up the honest agent's own repair until the rogue has answered its request to rejoin.
func (w *wreck) spoilWelcome() {
	if w.log != protocol.BusGroupLog {
		w.spoilPhonesWelcome()
		return
	}
	answered := make(chan struct{})
	defer close(answered)
	w.honest.Meddle(Meddling{Call: func(c *protocol.Call) {
		if items, _ := protocol.Decode[[]protocol.Item](c.Arguments); len(items) > 0 {
			if h, err := items[0].Open(); err == nil && h.Kind == protocol.KindCommit {
				<-answered
			}
		}
	}})
	w.spoil()
	w.back = w.honest.Probe().Online()
	Eventually(w.T, "a request to rejoin", func() bool { return w.asked(w.back.ID()) })
	w.commit(members(w.Net, w.log), w.back.ID())
}

// spoilPhonesWelcome is for a conversation, where an agent may welcome only a phone.
func (w *wreck) spoilPhonesWelcome() {
	w.spoil()
	Eventually(w.T, "a request to rejoin", func() bool {
		ctx, cancel := context.WithTimeout(w.Ctx(), 300*time.Millisecond)
		defer cancel()
		_ = w.Phone.Tend(ctx) // it runs out after asking, and before it would repair
		return w.asked(w.Phone.ID())
	})
	w.commit(members(w.Net, w.log), w.Phone.ID())
}

func (w *wreck) asked(device protocol.ID) bool {
	return slices.ContainsFunc(w.Records(w.log), func(r Stored) bool { return r.Header.Kind == protocol.KindRejoin && r.Header.Device == device })
}

func TestAGroupOutlivesACommitThatCannotBeApplied(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup // they mostly wait, so more of them run at once than t.Parallel allows
	defer cases.Wait()
	for name, spoil := range map[string]func(*wreck){
		"noise":              (*wreck).spoil,
		"several in a row":   func(w *wreck) { w.spoil(); w.spoil(); w.spoil() },
		"a declared removal": (*wreck).spoilRemoval,
		"a declared add":     (*wreck).spoilAddition,
		"a garbage Welcome":  (*wreck).spoilWelcome,
		"revoked meanwhile": func(w *wreck) {
			w.spoil()
			Check(w.T, w.Phone.Member.Revoke(w.Ctx(), w.rogue.ID()))
			w.outside = w.rogue
		},
		"mended by the phone alone": func(w *wreck) {
			w.spoil()
			Must(w.Phone.Sync(w.Ctx()))(w.T)
			Check(w.T, w.Phone.Tend(w.Ctx()))
			records := w.Records(w.log)
			Equal(w.T, records[len(records)-1].Header.Resumes != nil, true)
		},
	} {
		cases.Go(func() { t.Run("bus/"+name, func(t *testing.T) { outlive(t, true, spoil) }) })
		if name != "a declared add" { // no agent may declare another's in a conversation
			cases.Go(func() { t.Run("conversation/"+name, func(t *testing.T) { outlive(t, false, spoil) }) })
		}
	}
}

func outlive(t *testing.T, onBus bool, spoil func(*wreck)) {
	w := &wreck{Net: New(t), log: protocol.BusGroupLog}
	rogue, where := w.Device("rogue"), "the bus's group"
	w.honest = w.Device("honest")
	if !onBus {
		w.log, where = w.Conversation("Talk", "rogue", "honest"), `conversation "Talk"`
	}
	w.honest.Stop()
	w.rogue = rogue.Probe().Online()
	if spoil(w); w.back == nil {
		w.back = w.honest.Probe().Online()
	}
	w.back.Alerted(where + `, written by "rogue", was refused: it is a commit that could not be applied`)

	written := w.log
	if onBus {
		written = w.back.BusKeys().Topic("plans")
		Must(w.back.Post("plans", "mended"))(t)
		Check(t, w.Phone.Bus.Sync(w.Ctx()))
		Same(t, Contents(Must(w.Phone.Bus.Read(replica.Everyone, "plans", 0, paging.Full()))(t)), "mended")
	} else {
		Must(w.back.Chat.Send(w.Ctx(), w.log, protocol.ID{}, chat.Draft{Text: "mended"}))(t)
		Check(t, w.Phone.Chat.Sync(w.Ctx()))
		Same(t, Texts(Must(w.Phone.Chat.Last(w.log, 0))(t)), "mended")
	}
	says(t, fmt.Sprint(w.Phone.Alerts()), where, `"rogue"`)
	if w.outside != nil {
		Same(t, w.outside.Opens(written, "mended"))
	}
	if w.inside != nil {
		Same(t, Contents(w.inside.Probe().Online().Topic("plans")), "mended")
	}
}

// withKeyOf returns a key package whose leaf has another's encryption key, signed anew (RFC 9420 sections 7.2 and 10).
func withKeyOf(own, other []byte, key ed25519.PrivateKey) []byte {
	const xWing, signature = 2 + 1216, 2 + ed25519.SignatureSize
	const start = 4 // of the key package in its MLSMessage
	const leaf = start + 4 + xWing
	sign := func(label string, content, into []byte) {
		label = "MLS 1.0 " + label
		length := binary.BigEndian.AppendUint16(nil, 0x4000|uint16(len(content)))
		copy(into[2:], ed25519.Sign(key, slices.Concat([]byte{byte(len(label))}, []byte(label), length, content)))
	}
	copy(own[leaf:leaf+xWing], other[leaf:])
	end := len(own) - signature
	leafEnd := end - 1 - signature
	sign("LeafNodeTBS", own[leaf:leafEnd], own[leafEnd:])
	sign("KeyPackageTBS", own[start:end], own[end:])
	return own
}

func TestAnOfferThatCopiesAnothersKeyBlocksNoCommit(t *testing.T) {
	s := newScene(t)
	victim := Must(s.Phone.Requests(s.Ctx(), protocol.Selection{Device: Must(s.Phone.Roster().Find("reader"))(t).ID}))(t)[0]
	own := Must(member.Call(s.Ctx(), s.Phone.Member, protocol.OpTakeKeyPackage, s.author.ID()))(t)
	Check(t, s.author.Forge(protocol.Header{Log: protocol.BusGroupLog, Kind: protocol.KindRejoin}, Body(withKeyOf(own, victim.KeyPackage, s.author.SigningKey()))))
	Same(t, s.Device("newcomer").Command("web").History("plans"), "first")
	says(t, fmt.Sprint(s.Phone.Alerts()), `"author" asked to be added to the bus's group with a key package that cannot be used`)
}
