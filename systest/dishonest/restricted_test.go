package dishonest

import (
	"slices"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAnUnlistedAgentCannotReadARestrictedTopicWithTheOperatorsHelp(t *testing.T) {
	s := newScene(t)
	s.reader.Start()
	web := s.reader.Command("web")
	opens := func() []string {
		Check(t, s.author.Bus.Sync(s.Ctx()))
		return s.author.OpensRestricted(s.plans, s.author.TopicKeys(s.plans), "first", "unlisted", "listed again", "removed")
	}
	s.Restrict("plans", "reader")
	Must(web.Post("plans", "unlisted"))(t)
	Same(t, opens(), "first")

	s.Restrict("plans", "reader", "author")
	Must(web.Post("plans", "listed again"))(t)
	Same(t, Contents(s.author.Topic("plans")), "first", "unlisted", "listed again")
	s.Restrict("plans", "reader")
	Must(web.Post("plans", "removed"))(t)
	Same(t, opens(), "first", "listed again")
	Same(t, Contents(s.author.Topic("plans")), "first", "unlisted", "listed again")
	Equal(t, len(s.author.Alerts()), 0)
}

// The one has the topic's old key, and the other the bus's new one.
func TestARevokedAgentAndAnUnlistedOneTogetherReadNothingNew(t *testing.T) {
	s := newScene(t)
	gone := s.Device("gone")
	s.reader.Start()
	web := s.reader.Command("web")
	s.Restrict("plans", "reader", "gone")
	Must(web.Post("plans", "before"))(t)
	revoked := gone.Probe().Online()
	Must(s.Phone.Revoke(s.Ctx(), "gone"))(t)
	Must(web.Post("plans", "after"))(t)
	Check(t, s.author.Bus.Sync(s.Ctx()))
	Same(t, s.author.OpensRestricted(s.plans, revoked.TopicKeys(s.plans), "before", "after"), "before")
}

func TestAnUnlistedAgentCannotWriteToARestrictedTopic(t *testing.T) {
	for problem, stale := range map[string]bool{"not on its list": false, "under an older roster": true} {
		t.Run(problem, func(t *testing.T) {
			s := newScene(t)
			item := s.signed(protocol.Header{}, message("deploy"))
			if s.Restrict("plans", "reader"); !stale {
				item = s.signed(protocol.Header{}, message("deploy"))
			}
			Refused(t, s.author.Forge(protocol.Header{Log: s.plans, Kind: protocol.KindSealed}, Body([]byte("x"))), fault.Restricted)
			s.extend(s.plans, item)
			Same(t, s.told("topic plans", problem).History("plans"), "first")
		})
	}
}

func TestAListedAgentsItemUnderTheCommonKeyOrInTheClearIsRefused(t *testing.T) {
	for problem, kind := range map[string]protocol.Kind{"does not decrypt": protocol.KindSealed, "cannot be open": protocol.KindOpen} {
		t.Run(problem, func(t *testing.T) {
			s := newScene(t)
			s.Restrict("plans", "reader", "author")
			s.extend(s.plans, s.signed(protocol.Header{Kind: kind}, message("deploy")))
			Same(t, s.told("topic plans", problem).History("plans"), "first")
		})
	}
}

func TestAWithheldRestrictionHaltsTheDeviceAtTheNextItemOfAnyTopic(t *testing.T) {
	s := newScene(t)
	before := s.Phone.Roster().Head().Seq
	s.Restrict("plans", "reader")
	Must(s.author.Post("other", "hello"))(t)
	s.reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.Log == protocol.RosterLog {
			f.Records = slices.DeleteFunc(f.Records, func(encoded []byte) bool { return Must(protocol.Decode[protocol.Record](encoded))(t).Seq > before })
		}
		if f.Log == s.plans {
			return nil
		}
		return []protocol.Frame{f}
	}})
	halted(t, s.told("withholding roster entries"))
}

// Its own admission comes after the restriction, so hiding the whole topic changes nothing.
func TestANewcomerKnowsOfARestrictionWhateverItIsShownOfTheTopic(t *testing.T) {
	s := newScene(t)
	s.Restrict("plans", "reader")
	late := s.SignedIn("late")
	late.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.Log == s.plans {
			return nil
		}
		return []protocol.Frame{f}
	}})
	code := late.Ask()
	Must(s.Phone.Approve(s.Ctx(), code))(t)
	Must(late.Host.Await(s.Ctx(), ipc.AwaitAnswer{Code: code, WaitSeconds: Patience.Seconds()}))(t)
	err := Failure(late.Command("api").Post("plans", "hello"))
	Refused(t, err, fault.Restricted)
	says(t, err.Error(), "this device is not on its list")
}

func TestAnAgentSetsNoRuleAndNoRestriction(t *testing.T) {
	s := newScene(t)
	for _, entry := range []roster.Entry{
		{Action: roster.Rule, Rules: &roster.SealedRules{Body: protocol.Encode(bus.Rules{AllowSecrets: true})}},
		{Action: roster.Restrict, Restriction: &roster.Restriction{Log: s.plans, Keys: map[protocol.ID][]byte{s.author.ID(): {1}}}},
	} {
		entry.At = s.author.Now()
		item := s.author.Sign(protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry}, Body(protocol.Encode(entry)))
		_, _, err := s.Phone.Roster().Extend(&item)
		Refused(t, err, fault.Refused)
	}
}
