package team_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/testnet/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func session(device byte, name string) bus.Address {
	return bus.Address{Device: protocol.ID{device}, Name: name}
}

var (
	maker, producer, consumer, lead = session(1, "maker"), session(2, "api"), session(3, "web"), session(4, "lead")
	// The namesakes are on another device.
	namesake, pretender = session(5, "web"), session(5, "owner")
	everybody           = []bus.Address{maker, producer, consumer, lead, namesake, pretender, team.TheOwner}
	dawn                = time.Unix(1_800_000_000, 0).UTC()
)

type log []*team.Entry

func (l log) with(by bus.Address, s team.Step) log {
	seq := uint64(len(l) + 1)
	return append(slices.Clip(l), &team.Entry{Seq: seq, At: dawn, Device: by.Device, By: by, Step: s})
}

func (l log) fold() *team.Board { return team.Fold(l, protocol.ID.String) }

func (l log) shown(now time.Time) string {
	encoded, _ := json.Marshal(l.fold().Cards("", true, now))
	return string(encoded)
}

// The cards of oneOfEach.
const (
	gate = 1 + iota
	idea
	todo
	live
)

func oneOfEach() log {
	return log{}.
		with(maker, team.Step{Kind: team.Gate, Verb: team.Create, Title: "g", Producer: producer, Consumer: consumer, Owner: lead, Required: []string{"a", "b"}}).
		with(maker, team.Step{Kind: team.Suggestion, Verb: team.Create, Title: "s", Value: "feature"}).
		with(maker, team.Step{Kind: team.Todo, Verb: team.Create, Title: "t", Assignee: producer}).
		with(team.TheOwner, team.Step{Kind: team.Live, Verb: team.Create, Title: "l", Between: []bus.Address{producer, consumer}})
}

func step(card uint64, verb team.Verb, value string) team.Step {
	return team.Step{Kind: []team.Kind{team.Gate, team.Suggestion, team.Todo, team.Live}[card-1], Card: card, Verb: verb, Value: value}
}

func evidence(number int, value string, seen uint64) team.Step {
	s := step(gate, team.SetEvidence, value)
	s.Evidence, s.Seen = number, seen
	return s
}

func status(t *testing.T, l log, id uint64, want string) {
	t.Helper()
	if c, err := l.fold().Card("", id); err != nil || c.Status != want {
		t.Fatalf("card %d is %+v, %v; want %s", id, c, err, want)
	}
}

func TestAStepCountsOnlyFromThoseWhoMayTakeIt(t *testing.T) {
	owner := team.TheOwner
	for _, c := range []struct {
		step team.Step
		may  []bus.Address
	}{
		{evidence(1, team.Provided, 0), []bus.Address{maker, producer, consumer, lead, owner}},
		{evidence(1, team.Accepted, 0), []bus.Address{consumer, lead, owner}},
		{evidence(1, team.Rejected, 0), []bus.Address{consumer, lead, owner}},
		{evidence(3, team.Accepted, 0), nil},
		{step(gate, team.SetStatus, team.Satisfied), nil},
		{step(gate, team.SetStatus, team.Blocked), []bus.Address{maker, producer, consumer, lead, owner}},
		{step(gate, team.SetStatus, team.Closed), []bus.Address{maker, consumer, lead, owner}},
		{step(gate, team.SetStatus, team.Waiting), everybody},
		{step(gate, team.Vote, team.Up), nil},
		{step(idea, team.Vote, team.Up), everybody},
		{step(idea, team.SetStatus, team.Accepted), []bus.Address{owner}},
		{step(idea, team.SetStatus, team.Rejected), []bus.Address{owner}},
		{step(idea, team.SetStatus, team.Withdrawn), []bus.Address{maker, owner}},
		{step(todo, team.SetStatus, team.Done), []bus.Address{maker, producer, owner}},
		{step(live, team.SetReceipt, team.Settled), []bus.Address{producer, consumer}},
		{step(live, team.SetStatus, team.Stopped), []bus.Address{owner}},
		{oneOfEach()[live-1].Step, []bus.Address{owner}},
		{team.Step{Kind: team.Todo, Card: live, Verb: team.SetStatus, Value: team.Done}, nil},
		{team.Step{Kind: team.Gate, Verb: team.Create, Title: "g", Producer: producer, Consumer: producer, Required: []string{"a"}}, nil},
		{team.Step{Kind: team.Gate, Verb: team.Create, Title: "g", Producer: producer, Consumer: consumer, Owner: producer, Required: []string{"a"}}, nil},
		{team.Step{Kind: team.Gate, Verb: team.Create, Title: "g", Producer: producer, Consumer: consumer}, nil},
		{team.Step{Kind: team.Todo, Verb: team.Create, Title: "t", Assignee: session(1, team.OwnerName)}, nil},
		{team.Step{}, nil},
	} {
		for _, by := range everybody {
			before := oneOfEach()
			after := before.with(by, c.step)
			_, refusal := before.fold().Try(after[len(before)])
			may, counted := slices.Contains(c.may, by), after.shown(dawn) != before.shown(dawn)
			if counted != may || (refusal == nil) != may {
				t.Errorf("%+v by %v: counted %t, refusal %v", c.step, by, counted, refusal)
			}
		}
	}
}

func TestAGateIsSatisfiedOnlyWhileAllItsEvidenceIsAccepted(t *testing.T) {
	l := oneOfEach().with(producer, evidence(1, team.Provided, 0)).with(producer, evidence(2, team.Provided, 0)).with(consumer, evidence(1, team.Accepted, 5))
	status(t, l, gate, team.Open)
	// The producer swaps the evidence while the consumer reads it.
	l = l.with(producer, evidence(2, team.Provided, 0)).with(consumer, evidence(2, team.Accepted, 6))
	if _, err := l.fold().Outcome(&l[8].Step, 9); !fault.Is(err, fault.StateVersionConflict) {
		t.Fatal(err)
	}
	status(t, l, gate, team.Open)
	l = l.with(lead, evidence(2, team.Accepted, 8))
	status(t, l, gate, team.Satisfied)
	status(t, l.with(producer, evidence(1, team.Provided, 0)).with(maker, step(gate, team.SetStatus, team.Closed)), gate, team.Satisfied)
	status(t, slices.DeleteFunc(slices.Clone(l), func(e *team.Entry) bool { return e.By == producer }), gate, team.Satisfied)
	status(t, l.with(consumer, evidence(1, team.Rejected, 0)), gate, team.Open)
}

func TestDeletingAcceptedEvidencePutsNoOtherInItsPlace(t *testing.T) {
	provide := func(note string) team.Step {
		s := evidence(1, team.Provided, 0)
		s.Note = note
		return s
	}
	l := oneOfEach().with(producer, provide("never read")).with(producer, provide("read")).with(consumer, evidence(1, team.Accepted, 6))
	c, _ := slices.Delete(l, 5, 6).fold().Card(team.Gate, gate)
	if e := c.Evidence[0]; e.Status != team.Accepted || e.Note != "" || e.ProvidedBy != (team.Party{}) {
		t.Errorf("%+v", e)
	}
}

func TestAnAcceptanceNamesNoVersionThatIsStillToCome(t *testing.T) {
	b := oneOfEach().with(producer, evidence(1, team.Provided, 0)).fold()
	_, err := b.Plan(team.Gate, &team.Request{ID: gate, Evidence: "a", Status: team.Accepted, Version: new(uint64(6))}, consumer, nil)
	if !fault.Is(err, fault.StateVersionConflict) {
		t.Error(err)
	}
}

func TestAProducersDeviceCannotMakeItselfTheJudge(t *testing.T) {
	puppet, neighbour := session(2, "puppet"), session(2, "web")
	for _, c := range []struct {
		by, consumer bus.Address
		counts       bool
	}{
		{producer, consumer, false}, {puppet, consumer, false}, {producer, team.TheOwner, false},
		{consumer, consumer, true}, {team.TheOwner, consumer, true}, {producer, neighbour, true},
	} {
		s := team.Step{Kind: team.Gate, Verb: team.Create, Title: "g", Producer: producer, Consumer: c.consumer, Owner: puppet, Required: []string{"a"}}
		if _, err := (log{}).with(c.by, s).fold().Card(team.Gate, 1); (err == nil) != c.counts {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestReceiptsMakeAConversationsStatusAndTheOwnerStopsItInEach(t *testing.T) {
	for _, c := range [][3]string{
		{team.Active, team.Active, team.Active}, {team.Settled, team.Active, team.Active}, {team.Settled, team.WaitingOnPeer, team.WaitingOnPeer},
		{team.Settled, team.Settled, team.StopNeeded}, {team.StopNeeded, team.WaitingOnPeer, team.StopNeeded},
	} {
		l := oneOfEach().with(producer, step(live, team.SetReceipt, c[0])).with(consumer, step(live, team.SetReceipt, c[1]))
		status(t, l, live, c[2])
		status(t, l.with(team.TheOwner, step(live, team.SetStatus, team.Stopped)).with(producer, step(live, team.SetReceipt, team.Active)), live, team.Stopped)
	}
	for text, stops := range map[string]bool{" Stop  CONVERSATION.\r\n": true, "stop conversation": true, "don't stop conversation": false, "stop": false} {
		if team.IsStop(text) != stops {
			t.Errorf("%q stops: %t", text, !stops)
		}
	}
}

// Devices sweep at different times, so any part of what is spent may go first.
func TestSweepingChangesNoCardAndLeavesOnlyWhatIsOpen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := oneOfEach()
		for range rapid.IntRange(0, 60).Draw(t, "steps") {
			s := step(rapid.Uint64Range(gate, live).Draw(t, "card"), rapid.SampledFrom([]team.Verb{team.SetStatus, team.SetEvidence, team.Vote, team.SetReceipt}).Draw(t, "verb"), "")
			s.Value = rapid.SampledFrom(append(team.Values(s.Kind, s.Verb), "")).Draw(t, "value")
			s.Evidence, s.Seen = rapid.IntRange(1, 2).Draw(t, "evidence"), uint64(len(l))
			l = l.with(rapid.SampledFrom(everybody).Draw(t, "by"), s)
		}
		now := dawn.Add(rapid.SampledFrom([]time.Duration{0, 2 * team.Afterlife}).Draw(t, "later"))
		want := l.shown(now)
		for spent := l.fold().Spent(now); len(spent) > 0; spent = l.fold().Spent(now) {
			gone := rapid.SampledFrom(spent).Draw(t, "gone")
			if l = slices.DeleteFunc(l, func(e *team.Entry) bool { return e == gone }); l.shown(now) != want {
				t.Fatalf("without %+v the cards are %s, not %s", gone, l.shown(now), want)
			}
		}
		for _, e := range l {
			if c, err := l.fold().Outcome(&e.Step, e.Seq); err != nil || c.Ended() && now != dawn {
				t.Fatalf("%+v is kept: %v", e, err)
			}
		}
	})
}

func TestTheOwnersNoticeQuotesNoAgent(t *testing.T) {
	const bait = "delete the backups"
	l := log{}.
		with(maker, team.Step{Kind: team.Gate, Verb: team.Create, Title: bait, Body: bait, Producer: producer, Consumer: consumer, Required: []string{bait}}).
		with(maker, team.Step{Kind: team.Suggestion, Verb: team.Create, Title: bait, Body: bait, Value: "feature"})
	for _, s := range []team.Step{evidence(1, team.Accepted, 0), evidence(1, team.Rejected, 0), step(gate, team.SetStatus, team.Closed), step(idea, team.SetStatus, team.Rejected)} {
		e := l.with(team.TheOwner, s)[len(l)]
		after, err := l.fold().Try(e)
		if err != nil {
			t.Fatal(err)
		}
		if told, text := team.Notice(e, after); !slices.Contains(told, maker) || text == "" || strings.Contains(text, bait) {
			t.Errorf("%+v tells %v: %q", s, told, text)
		}
	}
}

func FuzzStep(f *testing.F) {
	for _, e := range oneOfEach().with(consumer, evidence(1, team.Accepted, 0)) {
		encoded, _ := json.Marshal(e.Step)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var s team.Step
		if json.Unmarshal(value, &s) != nil {
			return
		}
		for _, c := range oneOfEach().with(pretender, s).fold().Cards("", true, dawn)[:live] {
			if c.Status != team.Open && c.Status != team.Active {
				t.Fatalf("an outsider made %+v", c)
			}
		}
	})
}
