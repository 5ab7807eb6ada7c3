package dishonest

import (
	"fmt"
	"math"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestAnAgentCannotChangeWhoIsInAConversation(t *testing.T) {
	s := newScene(t)
	talk, reader := s.Conversation("Talk", "author"), Must(s.Phone.Roster().Find("reader"))(t).ID
	Must(s.author.Sync(s.Ctx()))(t)
	keyPackage := Must(member.Call(s.Ctx(), s.Phone.Member, protocol.OpTakeKeyPackage, reader))(t)
	Refused(t, s.author.Commit(s.Ctx(), talk, member.Change{Add: map[protocol.ID][]byte{reader: keyPackage}}), fault.Refused)
	Refused(t, s.author.Forge(protocol.Header{Log: talk, Kind: protocol.KindCommit, Members: []protocol.ID{s.author.ID()}}, noise), fault.Refused)
	Refused(t, Failure(s.author.StartConversation(s.Ctx(), "Mine")), fault.Refused)
	Same(t, members(s.Net, talk), s.Phone.ID(), s.author.ID())
}

func TestAnAgentCannotSpeakAsAnotherDevice(t *testing.T) {
	s := newScene(t)
	h := Must(new(s.signed(protocol.Header{}, message("deploy"))).Open())(t)
	h.Device, h.Session = s.Phone.ID(), s.author.BusKeys().Session(s.Phone.ID(), "owner")
	body := s.author.BusKeys().Seal(h, protocol.EncodePadded(bus.Payload{Kind: bus.KindMessage, Topic: "plans", From: "owner", Label: "phone", Content: "deploy"}))
	items := protocol.Sign(s.author.SigningKey(), protocol.Unsigned{Header: *h, Body: body})
	Refused(t, Must(member.Call(s.Ctx(), s.author.Member, protocol.OpAppend, items))(t)[0].Fault, fault.Unverified)

	s.extend(s.plans, items...)
	Same(t, s.told("item 2 of topic plans was refused", "signature is not its device's").History("plans"), "first")
}

func TestADirectMessageThatLeavesThePhoneOutIsReported(t *testing.T) {
	s := newScene(t)
	keys, to := s.author.BusKeys(), bus.Address{Device: Must(s.Phone.Roster().Find("reader"))(t).ID, Name: "web"}
	aside := bus.Payload{Kind: bus.KindMessage, Topic: bus.Direct, From: "api", Label: "api", To: to, Content: "between us"}
	send := func(readers ...protocol.ID) {
		Check(t, s.author.Forge(protocol.Header{Log: keys.Topic(bus.Direct), Kind: protocol.KindSealed, Session: s.author.Bus.SessionID("api")}, func(h *protocol.Header) []byte {
			return keys.Seal(h, protocol.EncodePadded(bus.Boxed(&aside, s.author.ID(), readers, s.author.Pairing)))
		}))
		Check(t, s.Phone.Bus.Sync(s.Ctx()))
	}
	send(to.Device, s.Phone.ID())
	Same(t, s.Phone.Alerts())
	send(to.Device)
	says(t, fmt.Sprint(s.Phone.Alerts()), `item 2 of the direct messages, written by "author"`, "this phone cannot open")
}

func (s *scene) leave(epoch protocol.Epoch, cutoff uint64) error {
	cutoffs := map[protocol.LogID]uint64{s.plans: cutoff, s.author.BusKeys().Topic("later"): cutoff}
	for _, topic := range []string{bus.Directory, bus.Direct} {
		cutoffs[s.author.BusKeys().Topic(topic)] = cutoff
	}
	entry := roster.Entry{Action: roster.Revoke, At: s.author.Now(), Device: s.author.ID(), Cutoffs: cutoffs}
	return s.author.Forge(protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry, Epoch: epoch}, Body(protocol.Encode(entry)))
}

// Were it taken, every later entry would seem to be of an older epoch.
func TestARosterEntryWithAnEpochIsRefused(t *testing.T) {
	s := newScene(t)
	Refused(t, s.leave(protocol.Epoch{Number: 9}, 1), fault.Unverified)
	Must(s.Phone.Revoke(s.Ctx(), "reader"))(t)
}

func TestAPhoneOverridesTheCutoffsOfADeviceThatLeft(t *testing.T) {
	s := newScene(t)
	late := s.signed(protocol.Header{}, message("from beyond"))
	signIn := func() error {
		session, err := link.OpenSignIn(s.Ctx(), s.rogue.Profile.Endpoint, s.rogue.Profile.Pass)
		if err == nil {
			session.Close()
		}
		return err
	}
	Check(t, s.leave(protocol.Epoch{}, math.MaxInt64))
	Check(t, signIn())
	Must(s.Phone.Sync(s.Ctx()))(t)
	Must(s.Phone.Revoke(s.Ctx(), "author"))(t)
	Refused(t, signIn(), fault.NotSignedIn)

	s.extend(s.plans, late)
	Same(t, s.told("item 2 of topic plans", "has been revoked").History("plans"), "first")
}

func TestAnExpiredKeyAloneIsNoSignIn(t *testing.T) {
	s := newScene(t)
	s.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	s.author.Close()
	s.rogue.Profile.Token = secret.Key{}
	for _, expired := range []bool{false, true} {
		p := s.rogue.Probe()
		p.Start()
		_, topics := member.Call(s.Ctx(), p.Member, protocol.OpOpenTopics, protocol.None{})
		_, assignments := member.Call(s.Ctx(), p.Member, protocol.OpAssignments, protocol.Selection{})
		for _, err := range []error{topics, assignments} {
			if expired {
				Refused(t, err, fault.Expired, fault.NotSignedIn)
			} else {
				Check(t, err)
			}
		}
		p.Close()
		s.Advance(protocol.ApprovalTerm)
	}
}

func TestAnotherAirdressCannotWriteToOurLogs(t *testing.T) {
	s := newScene(t)
	work, _ := s.Found("work")
	Check(t, work.Bus.Sync(s.Ctx()))
	neighbour := machineOf(s.Net, work).Probe().Online()
	write := func(airdress protocol.Hash, known protocol.Head, epoch protocol.Epoch) protocol.Verdict {
		items := protocol.Sign(neighbour.SigningKey(), protocol.Unsigned{Header: protocol.Header{
			Airdress: airdress, Log: s.plans, ID: protocol.NewID(neighbour.Now()), Kind: protocol.KindSealed, Device: neighbour.ID(), Counter: 1, Roster: known, Epoch: epoch,
		}})
		return Must(member.Call(s.Ctx(), neighbour.Member, protocol.OpAppend, items))(t)[0]
	}
	ours := s.Records(s.plans)[0].Header
	Refused(t, write(ours.Airdress, ours.Roster, ours.Epoch).Fault, fault.Unverified)
	// Under its own name, the same log id starts a log of its own.
	Equal(t, write(neighbour.Roster().Airdress(), neighbour.Roster().Head(), protocol.Epoch{Number: 1}), protocol.Verdict{Seq: 1})
	Equal(t, len(s.Records(s.plans)), 1)
}
