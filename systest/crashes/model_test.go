package crashes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// participant is a machine, and what the model says of it.
type participant struct {
	*Machine
	assigned bool
	// heard is what was said while it was assigned.
	heard []string
}

// model is what an airdress should hold after some steps.
type model struct {
	*Net
	t           *testing.T
	talk        protocol.LogID
	agents      []*participant
	posts, said []string
}

// AIRDRESS_TEST_MODELS chooses how many seeds run.
func TestRandomJoinsRemovalsMessagesAndRestartsMatchAModel(t *testing.T) {
	t.Parallel()
	const steps = 60
	for seed := range setting(t, "AIRDRESS_TEST_MODELS", "3") {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m, random := &model{Net: New(t), t: t}, rand.New(rand.NewPCG(uint64(seed), 0))
			m.talk = m.Conversation("Talk")
			moves := []func(*participant, string){
				m.join, m.join, m.revoke, m.reassign, m.reassign, m.reassign, m.post, m.post, m.send, m.send, m.send, m.ownerSays, m.ownerSays, m.check,
				func(a *participant, _ string) { a.Stop() },
				func(a *participant, _ string) { a.Restart() },
				func(*participant, string) { m.RestartOperator() },
				func(*participant, string) { m.Relay.Drop() },
			}
			for step := range steps {
				name := fmt.Sprint("step", step)
				if len(m.agents) == 0 {
					m.join(nil, name)
				} else {
					moves[random.IntN(len(moves))](m.agents[random.IntN(len(m.agents))], name)
				}
			}
			for _, a := range m.agents {
				m.check(a, "")
			}
			ownerReads(t, m.Net, m.talk, m.said...)
		})
	}
}

func (a *participant) session() *Session {
	if a.Host == nil {
		a.Start()
	}
	return a.Command("api")
}

func (m *model) join(_ *participant, name string) {
	m.agents = append(m.agents, &participant{Machine: m.Device(name)})
}

func (m *model) revoke(a *participant, text string) {
	Must(m.Phone.Revoke(m.Ctx(), a.Name))(m.t)
	Refused(m.t, Failure(a.session().Post("plans", text)), fault.Revoked)
	a.Stop()
	m.agents = slices.DeleteFunc(m.agents, func(other *participant) bool { return other == a })
}

func (m *model) reassign(a *participant, _ string) {
	if a.assigned = !a.assigned; a.assigned {
		Must(m.Phone.Assign(m.Ctx(), m.talk, a.Name))(m.t)
		return
	}
	// A device that is away until it has been removed is sent nothing more.
	wholeTranscript(m.t, a.session(), m.talk)
	m.Unassign(m.talk, a.Name)
}

func (m *model) post(a *participant, text string) {
	Must(a.session().Post("plans", text))(m.t)
	m.posts = append(m.posts, text)
}

func (m *model) send(a *participant, text string) {
	if _, err := a.session().Send(m.talk, text); a.assigned {
		Check(m.t, err)
		m.hear(text)
	} else {
		Refused(m.t, err, fault.NotAssigned)
	}
}

func (m *model) ownerSays(_ *participant, text string) {
	m.Say(m.talk, text)
	m.hear(text)
}

func (m *model) hear(text string) {
	m.said = append(m.said, text)
	for _, a := range m.agents {
		if a.assigned {
			a.heard = append(a.heard, text)
		}
	}
}

func (m *model) check(a *participant, _ string) {
	session := a.session()
	Same(m.t, wholeHistory(session, "plans"), m.posts...)
	if a.assigned || a.heard != nil {
		Same(m.t, wholeTranscript(m.t, session, m.talk), a.heard...)
	}
	Same(m.t, alerts(session))
}
