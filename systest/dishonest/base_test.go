package dishonest

import (
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// heldByReader lets the reader catch up with plans, and returns the topic as it then stands.
func (s *scene) heldByReader() (held bus.Snapshot) {
	p := s.reader.Probe().Online()
	defer p.Close()
	Check(s.T, p.Bus.Sync(s.Ctx()))
	Check(s.T, s.author.Bus.Sync(s.Ctx()))
	for _, stored := range s.Records(s.plans) {
		Check(s.T, held.Replay(&stored.Record, protocol.Encode(stored.Record), true))
	}
	return held
}

// serveBase has the author vouch for a base, and the operator serve it to the reader with some items before the checkpoint.
func (s *scene) serveBase(base bus.Snapshot, kept [][]byte, items ...protocol.Item) {
	frames := []protocol.Frame{{Log: s.plans, Kept: kept}, {Log: s.plans, Base: &protocol.Base{Snapshot: protocol.Encode(base)}}, {Log: s.plans}}
	act := &protocol.Act{Verb: protocol.Checkpoint, Through: base.Chain.Head.Seq, Snapshot: base.Digest()}
	for _, item := range append(items, s.signed(protocol.Header{Act: act}, bus.Payload{Kind: bus.KindCheckpoint})) {
		record := base.Chain.Next(item, s.author.Now())
		encoded := protocol.Encode(record)
		base.Chain.Advance(&record, encoded)
		frames[1].Base.Checkpoint, frames[2].Records = encoded, append(frames[2].Records, encoded)
	}
	s.reader.Meddle(Meddling{Frame: func(f protocol.Frame) (served []protocol.Frame) {
		if f.Log == s.plans {
			served = frames
		} else {
			served = []protocol.Frame{f}
		}
		return served
	}})
	Must(s.author.Post("plans", "so that the operator has something to send"))(s.T)
}

func TestAFalseBaseReopensNoTopic(t *testing.T) {
	s := newScene(t)
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(false)})
	base, opening := s.heldByReader(), s.Records(s.plans)[1].Record
	opening.Seq, base.Chain.Head.Seq = 8, 9
	base.Ledger.Policy.Open = true
	base.Ledger.PolicySource = protocol.Head{Seq: opening.Seq, Hash: protocol.RecordHash(protocol.Encode(opening))}
	s.serveBase(base, [][]byte{protocol.Encode(opening)})
	p := s.reader.Probe()
	p.Start()
	_, err := p.Post("plans", "secret")
	for _, record := range s.Records(s.plans)[3:] {
		Equal(t, record.Header.Kind, protocol.KindSealed)
	}
	Equal(t, Must(policyOf(p))(t).Open, false)
	Equal(t, err != nil, true)
	p.Alerted("or an old one")
}

func policyOf(p *Probe) (protocol.Policy, error) {
	policy, _, err := p.Bus.Policy("plans")
	return policy, err
}

// The operator holds one phone's opening back, and serves it after another has sealed the topic.
func TestAPolicyThatWasHeldBackUndoesNoLaterOne(t *testing.T) {
	s := newScene(t)
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(false)})
	held, opening := s.heldByReader(), s.Records(s.plans)[1]
	Equal(t, held.Ledger.Check(opening.Header, true, opening.At) != nil, true)
}

func TestAFalseBaseForgetsNothingThatTheDeviceHasSeen(t *testing.T) {
	for name, forget := range map[string]func(*protocol.Chain){
		"a writer's counter": func(c *protocol.Chain) { c.Writers = nil },
		"the roster":         func(c *protocol.Chain) { c.Roster = 0 },
		"the epoch":          func(c *protocol.Chain) { c.Epoch = protocol.Epoch{} },
		"a position's bound": func(c *protocol.Chain) { c.Head.Seq = 1 << 53 },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			base := s.heldByReader()
			base.Chain.Head.Seq = 9
			forget(&base.Chain)
			s.serveBase(base, nil, s.items(s.plans)...)
			p := s.reader.Probe()
			p.Start()
			_, _ = p.Post("plans", "hello")
			Equal(t, p.Pruned(s.plans), 0)
			p.Alerted("base of topic plans")
		})
	}
}
