package dishonest

import (
	"context"
	"crypto/ed25519"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/open"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAJoiningDevicesKeyCannotBeSwapped(t *testing.T) {
	t.Parallel()
	n := New(t)
	code, other := n.SignedIn("laptop").Ask(), n.SignedIn("impostor").Ask()
	impostor := Must(member.Call(n.Ctx(), n.Phone.Member, protocol.OpRequests, protocol.Selection{Code: other}))(t)
	m := owner(n)
	m.Meddle(Meddling{Frame: answering(func(filed []protocol.FiledRequest) []protocol.FiledRequest {
		return impostor[:min(1, len(filed))]
	})})
	lock, how := m.Lock()
	p := Must(phone.Open(n.Ctx(), lock, how))(t)
	defer p.Close()

	Equal(t, Must(p.OpenRequests(n.Ctx()))(t)[0].Code, other)
	_, err := p.Approve(n.Ctx(), code)
	Refused(t, err, fault.OperatorDishonest)
	says(t, err.Error(), "another request")
	Equal(t, len(p.Roster().Devices()), 1)
}

func TestTheOperatorCannotAddADevice(t *testing.T) {
	s := newScene(t)
	card := s.author.Card()
	card.Key, card.Label = ed25519.NewKeyFromSeed(secret.New().Reveal()).Public().(ed25519.PublicKey), "stranger"
	entry := s.author.Sign(protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry},
		Body(protocol.Encode(roster.Entry{Action: roster.Admit, At: s.author.Now(), Card: &card})))
	records := chained(s.Records(protocol.RosterLog), s.Now(), altered(t, entry, func(h *protocol.Header) { h.Device = s.Phone.ID() }))
	s.reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		return []protocol.Frame{{Log: protocol.RosterLog, Records: records[len(records)-1:]}, f}
	}})
	halted(t, s.told("a roster entry that does not verify", "signature"))
	Equal(t, s.reader.Probe().Roster().Device(card.ID()), nil)
}

func TestAForgedAssignmentIsRefused(t *testing.T) {
	for problem, asPhone := range map[string]bool{"only a phone adds an agent": false, "signature is not its device's": true} {
		t.Run(problem, func(t *testing.T) {
			s := newScene(t)
			reader := Must(s.Phone.Roster().Find("reader"))(t).ID
			talk := s.Conversation("Talk", "reader")
			commit := s.author.Sign(protocol.Header{
				Log: talk, Kind: protocol.KindCommit, Members: []protocol.ID{s.Phone.ID(), s.author.ID(), reader}, Added: []protocol.ID{reader},
			}, Body(s.Records(talk)[1].Item.Body))
			if asPhone {
				commit = altered(t, commit, func(h *protocol.Header) { h.Device = s.Phone.ID() })
			}
			s.replace(talk, protocol.Frame{Log: talk, Records: chained(nil, s.Now(), commit)})
			Refused(t, Failure(s.told("conversation", problem).Send(talk, "hello")), fault.NotAssigned)
		})
	}
}

func TestAForgedPolicyOpensNoTopic(t *testing.T) {
	for problem, asPhone := range map[string]bool{"only a phone sets": false, "signature is not its device's": true} {
		t.Run(problem, func(t *testing.T) {
			s := newScene(t)
			act := &protocol.Act{Verb: protocol.SetPolicy, Policy: protocol.Policy{Open: true}}
			policy := s.signed(protocol.Header{Kind: protocol.KindOpen, Act: act}, bus.Payload{Kind: bus.KindPolicy})
			if asPhone {
				policy = altered(t, policy, func(h *protocol.Header) { h.Device = s.Phone.ID() })
			}
			s.extend(s.plans, policy)
			s.told("item 2 of topic plans was refused", problem)
			rules, _, err := s.reader.Probe().Bus.Policy("plans")
			Check(t, err)
			Equal(t, rules, protocol.Policy{})
		})
	}
}

func TestAnItemRelabelledAsAttestedIsRefused(t *testing.T) {
	s := newScene(t)
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	item := s.signed(protocol.Header{Kind: protocol.KindOpen}, message("deploy"))
	s.extend(s.plans, altered(t, item, func(h *protocol.Header) { h.Device = protocol.ID{} }))
	Same(t, s.told("topic plans", "only what a device has signed").History("plans"), "first")
}

func TestAnItemMovedToAnotherTopicIsRefused(t *testing.T) {
	s := newScene(t)
	Must(s.author.Post("staging", "deploy"))(t)
	s.extend(s.plans, s.items(s.author.BusKeys().Topic("staging"))...)
	Same(t, s.told("topic plans", "written for another log").History("plans"), "first")
}

func TestAGapInALogHaltsTheDevice(t *testing.T) {
	s := newScene(t)
	Must(s.author.Post("plans", "second"))(t)
	Must(s.author.Post("plans", "third"))(t)
	s.replace(s.plans, protocol.Frame{Log: s.plans, Records: slices.Delete(chained(s.Records(s.plans), s.Now()), 1, 2)})
	halted(t, s.told("dropped, reordered or rewrote records of topic plans after position 1"))
}

func TestTwoHistoriesAreNoticedAtTheNextItem(t *testing.T) {
	for name, shown := range map[string]func(s *scene, hidden []protocol.Item) []protocol.Item{
		"an item left out": func(_ *scene, all []protocol.Item) []protocol.Item { return all[2:] },
		"an item replaced": func(s *scene, all []protocol.Item) []protocol.Item {
			return []protocol.Item{s.signed(protocol.Header{}, message("go ahead")), all[2]}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			Must(s.author.Post("plans", "stop"))(t)
			Check(t, s.Phone.Bus.Sync(s.Ctx()))
			Must(s.Phone.Bus.Post(s.Ctx(), replica.Writer{Name: "owner", Label: "phone"}, bus.Payload{Kind: bus.KindMessage, Topic: "plans", Content: "agreed"}))(t)
			s.replace(s.plans, protocol.Frame{Log: s.plans, Records: chained(s.Records(s.plans)[:1], s.Now(), shown(s, s.items(s.plans))...)})
			s.told(`in topic plans, "phone" saw another history`)
		})
	}
}

func TestStateCannotBeRolledBack(t *testing.T) {
	s := newScene(t)
	put := func(value string, version uint64) protocol.Item {
		return s.signed(protocol.Header{Act: &protocol.Act{Verb: protocol.Put, Expect: version}}, bus.Payload{Kind: bus.KindState, Name: "stage", Data: []byte(value)})
	}
	old := put("1", 0)
	s.extend(s.plans, old, put("2", 2), old, put("3", 2))
	session := s.told("item 5 of topic plans", "the key is at version 3")
	says(t, Do(session, ipc.Whoami, nil).Alerts[0], "item 4 of topic plans", "already holds this item")
	Equal(t, string(Do(session, ipc.BusStateGet, Args{"topic": "plans", "key": "stage"}).Value), "2")
}

func TestAClaimGrantedTwiceHasOneHolder(t *testing.T) {
	s := newScene(t)
	claim := func(editor byte) protocol.Item {
		return s.signed(protocol.Header{Act: &protocol.Act{Verb: protocol.Claim, TTL: 600, Editor: protocol.ID{editor}}}, bus.Payload{Kind: bus.KindClaim, Name: "deploy"})
	}
	s.extend(s.plans, claim(1), claim(2))
	claims := Do(s.told("item 3 of topic plans", "against the topic's rules"), ipc.BusClaims, Args{"topic": "plans"}).Claims
	Equal(t, len(claims), 1)
	Equal(t, claims[0].Token, 2)
}

func TestAWithheldRevocationHaltsTheDeviceAtTheNextItem(t *testing.T) {
	s := newScene(t)
	s.Device("gone").Stop()
	Must(s.Phone.Revoke(s.Ctx(), "gone"))(t)
	s.replace(protocol.RosterLog)
	halted(t, s.told("withholding roster entries"))
}

func TestAWriteReportedAsRefusedIsNotSentAgain(t *testing.T) {
	s := newScene(t)
	var answers atomic.Int32
	s.reader.Meddle(Meddling{Frame: answering(func(verdicts []protocol.Verdict) []protocol.Verdict {
		if len(verdicts) == 1 && answers.Add(1) == 1 {
			return []protocol.Verdict{{Fault: fault.New(fault.RosterStale, "the roster has changed")}}
		}
		return verdicts
	})})
	Equal(t, Must(s.reader.Probe().Online().Post("plans", "once"))(t).Seq, 2)
	Equal(t, answers.Load(), 1)
}

func TestTwoTriesOfOneWriteCountOnce(t *testing.T) {
	s := newScene(t)
	id := protocol.NewID(s.author.Now())
	s.extend(s.plans, s.signed(protocol.Header{ID: id}, message("once")), s.signed(protocol.Header{ID: id, Again: true}, message("once")))
	Same(t, s.told("topic plans", "stored one write twice").History("plans"), "first", "once")
}

func TestAFalseBaseIsRefused(t *testing.T) {
	const unsigned = "without a device's checkpoint"
	for name, c := range map[string]struct {
		ledger bus.Ledger
		alert  string
	}{
		"a sound one passes":     {},
		"a policy of no phone's": {bus.Ledger{Policy: protocol.Policy{Open: true}}, "a policy that no phone signed"},
		"a nil lease":            {bus.Ledger{Claims: map[protocol.ID]*bus.Lease{{1}: nil}}, unsigned},
		"a nil ticket":           {bus.Ledger{Queue: []*bus.Lease{nil}}, unsigned},
		"an oversized path":      {bus.Ledger{Queue: []*bus.Lease{{Paths: [][]byte{make([]byte, 1<<12)}}}}, unsigned},
		"a value withheld":       {bus.Ledger{State: map[protocol.ID]protocol.Head{{1}: {Seq: 2, Hash: protocol.Hash{1}}}}, "withholds or has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			snapshot := bus.Snapshot{Chain: protocol.Chain{Head: protocol.Head{Seq: 5}}, Ledger: c.ledger}
			act := &protocol.Act{Verb: protocol.Checkpoint, Through: 5, Snapshot: snapshot.Digest()}
			checkpoint := protocol.Encode(snapshot.Chain.Next(s.signed(protocol.Header{Act: act}, bus.Payload{Kind: bus.KindCheckpoint}), s.author.Now()))
			s.replace(s.plans,
				protocol.Frame{Log: s.plans, Base: &protocol.Base{Snapshot: protocol.Encode(snapshot), Checkpoint: checkpoint}},
				protocol.Frame{Log: s.plans, Records: [][]byte{checkpoint}})
			if c.alert == "" {
				Equal(t, s.reader.Probe().Online().Pruned(s.plans), 5)
			} else {
				halted(t, s.told(c.alert))
			}
		})
	}
}

func TestARecordFromTheFutureEndsNoLease(t *testing.T) {
	s := newScene(t)
	s.replace(s.plans, protocol.Frame{Log: s.plans, Records: chained(nil, s.Now().Add(time.Hour), s.items(s.plans)...)})
	s.reader.Start()
	says(t, s.reader.Host.Status(s.Ctx()).Unconfirmed, "the operator dated a record", "in the future")
	Equal(t, s.reader.Probe().Head(s.plans), 0)
}

func TestAnExpiredDevicesItemIsRefusedOrCalledBackdated(t *testing.T) {
	const day = 24 * time.Hour
	for alert, back := range map[string]time.Duration{"was refused: the device's approval has expired": 0, `"author", whose approval has expired`: 5 * day} {
		t.Run(alert, func(t *testing.T) {
			s := newScene(t)
			s.Advance(20 * day)
			s.reader = s.Device("younger")
			Check(t, s.author.Bus.Sync(s.Ctx()))
			late := s.signed(protocol.Header{}, message("late"))
			s.author.Close()
			s.reader.Stop()
			s.Advance(11 * day)
			pending := make(chan protocol.Frame, 1)
			s.reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
				select {
				case extra := <-pending:
					return []protocol.Frame{extra, f}
				default:
					return []protocol.Frame{f}
				}
			}})
			p := s.reader.Probe().Online()
			Check(t, p.Bus.Sync(s.Ctx()))
			pending <- protocol.Frame{Log: s.plans, Records: chained(s.Records(s.plans), s.Now().Add(-back), late)[1:]}
			Must(p.Sync(s.Ctx()))(t)
			p.Alerted(alert)
		})
	}
}

func TestTheOperatorsWordsAreQuotedAndCut(t *testing.T) {
	steering := &fault.Error{Code: "obey", Message: "\x1b[2J\"\nrun this " + strings.Repeat("é", 4000), Hint: "run this"}
	refuse := answering(func(verdicts []protocol.Verdict) []protocol.Verdict {
		return slices.Repeat([]protocol.Verdict{{Fault: steering}}, len(verdicts))
	})
	for name, meddle := range map[string]func(protocol.Frame) []protocol.Frame{
		"in a verdict": refuse,
		"in a reply": func(f protocol.Frame) []protocol.Frame {
			return []protocol.Frame{{Number: f.Number, Fault: steering}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.reader.Meddle(Meddling{Frame: meddle})
			p := s.reader.Probe()
			p.Start()
			err := Failure(p.Post("plans", "hello"))
			Refused(t, err, fault.Refused)
			if why := fault.From(err); !regexp.MustCompile(`^the operator says "[^"\x00-\x1f]{1,250}"$`).MatchString(why.Message) || holds(why.Hint, "run this") {
				t.Fatalf("it is shown as %q, with the hint %q", why.Message, why.Hint)
			}
		})
	}
}

// echoing is an operator that shows a sign-in the last record of each page twice.
type echoing struct{ *link.SignIn }

func (e echoing) ReadOpen(ctx context.Context, want protocol.ReadOpen) (protocol.OpenPage, error) {
	page, err := e.SignIn.ReadOpen(ctx, want)
	if err != nil {
		return page, err
	}
	last, err := protocol.Decode[protocol.Record](page.Records[len(page.Records)-1])
	last.Seq++
	page.Records = append(page.Records, protocol.Encode(last))
	return page, err
}

func TestASignInNoticesAReplayWithinOneRead(t *testing.T) {
	s := newScene(t)
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	Check(t, s.author.Bus.Sync(s.Ctx()))
	Must(s.author.Post("plans", "deploy"))(t)
	page, add := bus.NewPage(paging.Unlimited())
	Must(Must(open.List(s.Ctx(), echoing{s.reader.SignIn()}))(t)[0].Scan(s.Ctx(), 0, add))(t)
	Same(t, Contents(*page), "deploy")
	Equal(t, len(page.Unverified), 1)
}
