package dishonest

import (
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestAWelcomeWithAFalseNamingKeyIsRefused(t *testing.T) {
	t.Parallel()
	n := New(t)
	rogue, newcomer := n.Device("rogue").Probe().Online(), n.SignedIn("newcomer")
	request := Must(n.Phone.Request(n.Ctx(), newcomer.Ask()))(t)
	newcomer.Stop()
	Check(t, n.Phone.Grant(n.Ctx(), request.Request))

	staged, message, welcome, err := rogue.Group(protocol.BusGroupLog).Commit(e2ee.Change{Add: [][]byte{request.KeyPackage}}, AnyLeaf)
	Check(t, err)
	const busField = 2
	falseKeys := bus.Keys{Naming: secret.New()}
	handover := Must(secret.FromBytes(staged.Export(protocol.LabelPrefix+"handover", nil, secret.Size)))(t).
		Seal(protocol.EncodePadded(map[int]bus.Keys{busField: falseKeys}), nil)
	Check(t, rogue.Forge(protocol.Header{
		Log: protocol.BusGroupLog, Kind: protocol.KindCommit, Members: append(members(n, protocol.BusGroupLog), request.Device), Added: []protocol.ID{request.Device},
	}, Body(protocol.Encode(protocol.Commit{Message: message, Welcome: welcome, Handover: handover}))))
	rogue.Close()

	p := newcomer.Probe().Online()
	p.Alerted("lacks the true naming key")
	Equal(t, p.BusKeys().Naming.IsZero(), true)
}

func TestResumingEncryptsToNoKeyThatWasReplaced(t *testing.T) {
	t.Parallel()
	w := &wreck{Net: New(t), log: protocol.BusGroupLog}
	committer, honest := w.Device("committer"), w.Device("honest")
	honest.Stop()
	w.rogue = committer.Probe().Online()
	oldKeys := w.rogue.Group(w.log)
	w.spoil()
	w.rogue.Close()

	Must(honest.Probe().Online().Post("plans", "mended"))(t)
	resumed := 0
	for _, record := range w.Records(w.log) {
		if record.Header.Resumes != nil {
			staged := Must(oldKeys.Stage(Must(protocol.Decode[protocol.Commit](record.Item.Body))(t).Message, AnyLeaf))(t)
			Equal(t, staged.RemovesSelf(), true)
			resumed++
		}
	}
	Equal(t, resumed, 1)
}
