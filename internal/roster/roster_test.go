package roster_test

import (
	"crypto/ed25519"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

const (
	start protocol.Time = 1_800_000_000_000
	day                 = 24 * time.Hour
)

type party struct {
	roster.Card
	id  protocol.ID
	key ed25519.PrivateKey
}

func newParty(role roster.Role, label string) *party {
	public, key, _ := ed25519.GenerateKey(nil)
	return &party{Card: roster.Card{Role: role, Key: public, BoxKey: make([]byte, 32), Label: label}, id: protocol.DeviceID(public), key: key}
}

// world is a roster that starts with one phone.
type world struct {
	*roster.Roster
	t     *testing.T
	root  roster.Root
	phone *party
	now   protocol.Time
}

func found(t *testing.T) *world {
	w := &world{t: t, root: roster.NewRoot(), phone: newParty(roster.Phone, "phone"), now: start}
	w.Roster = roster.New(w.root.Airdress())
	Check(t, w.extend(w.root.Genesis("home", w.phone.Card, start)))
	return w
}

func (w *world) extend(item protocol.Item) error {
	next, _, err := w.Extend(&item)
	if err == nil {
		w.Roster = next
	}
	return err
}

func (w *world) sign(by *party, entry roster.Entry) protocol.Item {
	entry.At = w.now
	h := protocol.Header{Airdress: w.Airdress(), Log: protocol.RosterLog, Kind: protocol.KindEntry, Device: by.id, Roster: w.Head()}
	return protocol.Sign(by.key, protocol.Unsigned{Header: h, Body: protocol.Encode(entry)})[0]
}

func (w *world) enter(by *party, action roster.Action, subject *party) error {
	return w.extend(w.sign(by, roster.Entry{Action: action, Card: &subject.Card, Device: subject.id}))
}

func (w *world) admit(role roster.Role, label string) *party {
	p := newParty(role, label)
	Check(w.t, w.enter(w.phone, roster.Admit, p))
	return p
}

func TestAnApprovalRunsOutToTheMillisecond(t *testing.T) {
	t.Parallel()
	w := found(t)
	agent := w.admit(roster.Agent, "agent")
	for after, want := range map[time.Duration]roster.Standing{
		23*day - time.Millisecond: roster.Approved, 23 * day: roster.RenewalDue, 30*day - time.Millisecond: roster.RenewalDue, 30 * day: roster.Expired,
	} {
		Equal(t, w.Standing(agent.id, start.Add(after)), want)
		Equal(t, w.Standing(w.phone.id, start.Add(after)), roster.Approved)
	}
	Refused(t, w.Standing(protocol.ID{9}, start).Err(), fault.NotApproved)
	Refused(t, roster.Standing("of a later release").Err(), fault.NotApproved)
}

func TestAnyHistoryOfEntriesMatchesAModel(t *testing.T) {
	t.Parallel()
	origin := found(t)
	parties := []*party{origin.phone, newParty(roster.Phone, "second"), newParty(roster.Agent, "a"), newParty(roster.Agent, "b")}
	rapid.Check(t, func(r *rapid.T) {
		w := *origin
		granted, revoked := map[*party]protocol.Time{w.phone: start}, map[*party]bool{}
		left := map[*party]bool{}
		present := func(p *party) bool { return granted[p] != 0 && !revoked[p] }
		for range 12 {
			w.now = w.now.Add(time.Duration(rapid.IntRange(0, 20).Draw(r, "days")) * day)
			by, subject := parties[rapid.IntRange(0, 3).Draw(r, "by")], parties[3-rapid.IntRange(0, 3).Draw(r, "subject")]
			action := rapid.SampledFrom([]roster.Action{roster.Admit, roster.Renew, roster.Revoke}).Draw(r, "action")
			allowed := present(by) && (by.Role == roster.Phone || action == roster.Revoke && subject == by) &&
				(action == roster.Admit && granted[subject] == 0 || action != roster.Admit && present(subject) || action == roster.Revoke && left[subject])
			if err := w.enter(by, action, subject); (err == nil) != allowed {
				r.Fatalf("allowed is %v, and the roster says %v", allowed, err)
			}
			if allowed {
				granted[subject], revoked[subject], left[subject] = w.now, action == roster.Revoke, action == roster.Revoke && by == subject
			}
			for _, p := range parties {
				if good := present(p) && (p.Role == roster.Phone || w.now.Sub(granted[p]) < 30*day); w.Standing(p.id, w.now).Good() != good {
					r.Fatalf("%s is %s", p.Label, w.Standing(p.id, w.now))
				}
			}
		}
	})
	Equal(t, len(origin.Devices()), 1)
	Equal(t, origin.Standing(origin.phone.id, start), roster.Approved)
}

func TestForgedAndMisplacedEntriesAreRefused(t *testing.T) {
	t.Parallel()
	w, other := found(t), found(t)
	impostor := newParty(roster.Phone, "impostor")
	admission := roster.Entry{Action: roster.Admit, Card: &impostor.Card}
	Refused(t, w.extend(w.sign(&party{id: w.phone.id, key: impostor.key}, admission)), fault.Unverified)
	Refused(t, w.extend(other.sign(other.phone, admission)), fault.Unverified)
	Refused(t, w.extend(w.sign(w.phone, roster.Entry{Action: roster.Admit})), fault.Unverified)
	Refused(t, w.extend(w.sign(w.phone, roster.Entry{Action: roster.Genesis, Card: &impostor.Card})), fault.Unverified)
	Refused(t, w.extend(w.sign(w.phone, roster.Entry{Action: 200})), fault.VersionMismatch)
	Refused(t, w.enter(w.phone, roster.Admit, newParty(roster.Agent, "a\x1b[2J")), fault.Invalid)

	// A first entry that names this airdress, made with another root key.
	empty := world{Roster: roster.New(w.Airdress())}
	genesis := roster.Entry{Action: roster.Genesis, Card: &impostor.Card, Name: "home", RootKey: impostor.Key, RecoveryKey: w.RecoveryKey()}
	Refused(t, empty.extend(empty.sign(impostor, genesis)), fault.Unverified)

	fork, replayed := *w, w.sign(w.phone, admission)
	Check(t, w.extend(replayed))
	Refused(t, w.extend(replayed), fault.RosterStale)
	Check(t, w.Includes(fork.Head()))
	Refused(t, fork.Includes(w.Head()), fault.OperatorDishonest)
	fork.admit(roster.Agent, "elsewhere")
	Refused(t, fork.Includes(w.Head()), fault.OperatorDishonest)
	Refused(t, w.Includes(protocol.Head{}), fault.OperatorDishonest)
}

func TestTheRecoveryCodeOutranksEveryPhone(t *testing.T) {
	t.Parallel()
	w, fresh := found(t), newParty(roster.Phone, "fresh")
	code := w.root.RecoveryCode()
	root := Must(roster.ParseRecoveryCode(" " + strings.ReplaceAll(strings.ToLower(code), "-", " ") + "\r\n"))(t)
	Check(t, w.extend(root.Sign(w.Head(), roster.Entry{Action: roster.Revoke, Device: w.phone.id})))
	Check(t, w.extend(root.Sign(w.Head(), roster.Entry{Action: roster.Admit, Card: &fresh.Card})))
	Refused(t, w.enter(w.phone, roster.Revoke, fresh), fault.Revoked)
	Refused(t, Failure(roster.ParseRecoveryCode(code[5:])), fault.Invalid)
}

func TestARevokedDevicesItemsCountOnlyUpToItsCutoffs(t *testing.T) {
	t.Parallel()
	w := found(t)
	unknown := w.Head()
	agent := w.admit(roster.Agent, "agent")
	admitted, topic := w.Head(), protocol.LogID{byte(protocol.TopicKind)}
	author := func(log protocol.LogID, head protocol.Head, seq uint64, at protocol.Time) error {
		return Failure(w.Author(&protocol.Header{Device: agent.id, Log: log, Roster: head}, &protocol.Record{Seq: seq, At: at}))
	}
	Check(t, w.extend(w.sign(w.phone, roster.Entry{Action: roster.Revoke, Device: agent.id, Cutoffs: map[protocol.LogID]uint64{topic: 5}})))
	Check(t, author(topic, admitted, 5, start))
	Refused(t, author(topic, admitted, 6, start), fault.Revoked)
	Refused(t, author(protocol.BusGroupLog, admitted, 1, start), fault.Revoked)
	Refused(t, author(topic, w.Head(), 5, start), fault.Revoked)
	Refused(t, author(topic, unknown, 5, start), fault.NotApproved)
	Refused(t, author(topic, admitted, 5, start.Add(30*day)), fault.Expired)
}

func TestFindTakesALabelOrAnIDAndRefusesToGuess(t *testing.T) {
	t.Parallel()
	w := found(t)
	old, young := w.admit(roster.Agent, "Agent on studio"), w.admit(roster.Agent, "Agent on studio")
	Refused(t, Failure(w.Find("agent on studio")), fault.Invalid)
	Equal(t, Must(w.Find(strings.ToUpper(old.id.String()[:12])))(t).ID, old.id)
	Refused(t, Failure(w.Find(old.id.String()[:5])), fault.NotFound)
	Check(t, w.enter(w.phone, roster.Revoke, old))
	Equal(t, Must(w.Find(" AGENT  on studio\n"))(t).ID, young.id)
	Refused(t, Failure(w.FindAgent("phone")), fault.Invalid)
}

func TestARequestIsItsDevicesOwnAndRunsOut(t *testing.T) {
	t.Parallel()
	w := found(t)
	agent, phone := newParty(roster.Agent, "agent"), newParty(roster.Phone, "another phone")
	join := func(p *party) roster.Request {
		return roster.Request{Kind: roster.Join, Device: p.id, Card: &p.Card, Expires: start.Add(time.Minute)}
	}
	Refused(t, Failure(w.OpenRequest(join(agent).Sign(w.Airdress(), phone.key))), fault.Unverified)
	Refused(t, Failure(w.OpenRequest(join(agent).Sign(protocol.Hash{1}, agent.key))), fault.Unverified)
	Refused(t, Failure(w.OpenRequest(join(phone).Sign(w.Airdress(), phone.key))), fault.Refused)

	signed := join(agent).Sign(w.Airdress(), agent.key)
	request := Must(w.OpenRequest(signed))(t)
	Equal(t, request.Code, protocol.RequestCode(w.Airdress(), signed.Body))
	Check(t, w.Grantable(request, start))
	Refused(t, w.Grantable(request, request.Expires), fault.AnswerConflict)
	for _, action := range []roster.Action{roster.Admit, roster.Revoke} {
		Check(t, w.enter(w.phone, action, agent))
		Refused(t, w.Grantable(request, start), fault.Refused)
	}
}

func TestAConversationsRules(t *testing.T) {
	t.Parallel()
	w := found(t)
	phone, tablet := w.phone.id, w.admit(roster.Phone, "tablet").id
	a, b, outsider := w.admit(roster.Agent, "a").id, w.admit(roster.Agent, "b").id, w.admit(roster.Agent, "outsider").id
	type ids = []protocol.ID
	settled := roster.Group{Epoch: protocol.Epoch{Number: 3}, Members: ids{phone, a, b}}
	leaving := roster.Group{Epoch: settled.Epoch, Members: settled.Members, Leaving: ids{b}}
	commit := func(by protocol.ID, members ids, added ...protocol.ID) protocol.Header {
		return protocol.Header{Kind: protocol.KindCommit, Device: by, Members: slices.Concat(members, added), Added: added}
	}
	message := func(by protocol.ID) protocol.Header { return protocol.Header{Kind: protocol.KindChat, Device: by} }
	unassign := func(by, subject protocol.ID) protocol.Header {
		return protocol.Header{Kind: protocol.KindUnassign, Device: by, Subject: subject}
	}
	for name, c := range map[string]struct {
		group roster.Group
		h     protocol.Header
		want  fault.Code
	}{
		"a member speaks":                   {settled, message(a), ""},
		"an outsider speaks":                {settled, message(outsider), fault.NotAssigned},
		"the unassigned speaks":             {leaving, message(b), fault.NotAssigned},
		"a member speaks before a removal":  {leaving, message(a), fault.EpochStale},
		"a phone starts it":                 {roster.Group{}, commit(phone, ids{phone}), ""},
		"an agent starts it":                {roster.Group{}, commit(a, ids{a}), fault.Refused},
		"a phone adds an agent":             {settled, commit(phone, settled.Members, outsider), ""},
		"a phone adds a stranger":           {settled, commit(phone, settled.Members, protocol.ID{9}), fault.EpochStale},
		"an agent adds a phone":             {settled, commit(a, settled.Members, tablet), ""},
		"an agent adds an agent":            {settled, commit(a, settled.Members, outsider), fault.Refused},
		"an agent lists one it doesn't add": {settled, commit(a, ids{phone, a, b, outsider}), fault.Unverified},
		"an agent removes the phone":        {settled, commit(a, ids{a, b}), fault.Refused},
		"an agent removes the unassigned":   {leaving, commit(a, ids{phone, a}), ""},
		"a commit keeps the unassigned":     {leaving, commit(phone, settled.Members), fault.EpochStale},
		"a sign-in unassigns an agent":      {settled, unassign(protocol.ID{}, b), ""},
		"a sign-in unassigns the phone":     {settled, unassign(protocol.ID{}, phone), fault.Refused},
		"an agent unassigns another":        {settled, unassign(a, b), fault.Refused},
	} {
		c.h.Log, c.h.Roster, c.h.Epoch = protocol.LogID{byte(protocol.ConversationKind)}, w.Head(), c.group.Epoch
		if _, err := c.group.Next(w.Roster, &c.h, start); err == nil && c.want != "" || err != nil && !fault.Is(err, c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheRootRecoversAFullRoster(t *testing.T) {
	t.Parallel()
	w, spare := found(t), newParty(roster.Phone, "spare")
	for range protocol.MaxDevices - 1 {
		w.admit(roster.Phone, "a thief's")
	}
	Refused(t, w.enter(w.phone, roster.Admit, spare), fault.LimitReached)
	Refused(t, w.enter(w.phone, roster.Recover, spare), fault.Refused)

	Check(t, w.extend(w.root.Sign(w.Head(), roster.Entry{Action: roster.Recover, At: w.now, Card: &spare.Card})))
	Same(t, w.Phones(w.now), spare.id)
}
