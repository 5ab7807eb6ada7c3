package guests

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// roundPatience bounds how long a round keeps the sessions' calls waiting for an operator that is away.
const roundPatience = 10 * time.Second

// Run keeps the device online and its mail current, until ctx ends.
func (g *Guests) Run(ctx context.Context) {
	pulse := time.NewTicker(airc.Heartbeat)
	defer pulse.Stop()
	for beat := true; ; {
		var changed <-chan struct{}
		if g.current().inUse() {
			if changed = g.member.Changed(); g.member.Connected() {
				beat = !g.look(ctx, beat) && beat
			}
		}
		select {
		case <-changed:
		case <-g.wake:
		case <-pulse.C:
			beat = true
			_ = g.change(ctx, (*edit).prune) // a vault that fails stops the host
		case <-ctx.Done():
			return
		}
	}
}

// look reports whether it succeeded.
func (g *Guests) look(ctx context.Context, beat bool) bool {
	ctx, cancel := context.WithTimeout(ctx, roundPatience)
	defer cancel()
	err := g.change(ctx, func(e *edit) error {
		if err := e.round(); err != nil || !beat || e.Handle == "" {
			return err
		}
		return e.beat()
	})
	if err != nil {
		g.member.Log().Debug("looking for AIRC mail failed", "error", err)
	}
	return err == nil
}

func (g *Guests) rouse() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// Sync returns once the device has what had come before the call, or a few pages of it.
func (g *Guests) Sync(ctx context.Context) error { return g.change(ctx, (*edit).round) }

func (e *edit) beat() error {
	_, err := member.Call(e.ctx, e.member, airc.OpBeat, airc.Presence{WorkingOn: e.WorkingOn})
	return err
}

func (e *edit) round() error {
	const mostPages = 8
	for range mostPages {
		if !e.inUse() {
			return nil
		}
		news, err := member.Call(e.ctx, e.member, airc.OpFetch, e.After)
		if err != nil {
			return err
		}
		// Answers are read after the news, so that no message is ahead of the consent that let it through.
		if answered, err := e.takeAnswers(); err != nil {
			return err
		} else if answered {
			continue
		}
		if e.Handle == "" {
			return nil
		} else if news.Handle != e.Handle {
			e.forget()
			return nil
		}
		if airc.IsRegistry(news.Registry) {
			e.Registry = news.Registry
		}
		before := e.After
		if err := e.take(news); err != nil || e.After == before {
			return err
		}
	}
	e.rouse()
	return nil
}

// forget ends the handle, and all that was asked or granted under it.
func (e *edit) forget() {
	for peer := range e.Asking {
		e.stopAsking(peer, "the device no longer has its handle")
	}
	if e.Claiming != nil {
		e.withdraw(e.Claiming)
	}
	e.Handle, e.Wanted, e.Claiming = "", "", nil
	clear(e.Approved)
}

func (e *edit) withdraw(q *member.Question) {
	_, _ = member.Call(e.ctx, e.member, protocol.OpWithdraw, q.Code) // one that stays open runs out
}

// stopAsking tells the sessions of each draft that will not leave.
func (e *edit) stopAsking(peer airc.Address, why string) {
	if a, asked := e.Asking[peer]; asked {
		e.withdraw(a.Question)
		for _, draft := range a.Drafts {
			e.bounce(draft, why)
		}
		delete(e.Asking, peer)
	}
}

// lasting reports whether a refusal would be given again to the same call.
func lasting(err error) bool {
	return fault.Is(err, fault.Invalid, fault.Refused, fault.NotFound, fault.PendingAdd, fault.HandleConflict, fault.IdempotencyConflict, fault.LimitReached)
}

// pose is member.Pose, for which a question that cannot be filed has been withdrawn.
func (e *edit) pose(q *member.Question) (protocol.RequestState, error) {
	state, err := e.member.Pose(e.ctx, q)
	if lasting(err) {
		return protocol.Withdrawn, nil
	}
	return state, err
}

// takeAnswers reports whether a phone has answered anything.
func (e *edit) takeAnswers() (answered bool, err error) {
	if e.Claiming != nil {
		state, err := e.pose(e.Claiming)
		if err != nil || state == protocol.Open {
			return false, err
		} else if state == protocol.Approved {
			e.Handle = e.Wanted
			err = e.beat()
		}
		e.Wanted, e.Claiming = "", nil
		return true, err
	}
	for _, peer := range slices.Sorted(maps.Keys(e.Asking)) {
		a := e.Asking[peer]
		state, err := e.pose(a.Question)
		switch {
		case err != nil || state == protocol.Open:
		case state == protocol.Approved:
			err = e.sendDrafts(peer, a.Drafts)
		case state == protocol.Declined && a.Incoming:
			if err = e.block(peer); lasting(err) {
				err = nil
			}
			fallthrough
		default:
			if err == nil {
				e.stopAsking(peer, "the request for the owner's consent was "+string(state))
			}
		}
		if answered = answered || state == protocol.Approved || state == protocol.Declined; err != nil {
			return false, err
		}
	}
	return answered, nil
}

// sendDrafts is repeated whole if it fails, since each draft lands once.
func (e *edit) sendDrafts(peer airc.Address, drafts []airc.Draft) error {
	refused := map[int]string{}
	for i, draft := range drafts {
		switch receipt, err := member.Call(e.ctx, e.member, airc.OpSend, draft); {
		case lasting(err), fault.Is(err, fault.NotEnabled):
			refused[i] = err.Error()
		case err != nil:
			return err
		case receipt.Status == airc.Unapproved:
			refused[i] = "the registry no longer has the owner's consent"
		}
	}
	for _, i := range slices.Sorted(maps.Keys(refused)) {
		e.bounce(drafts[i], refused[i])
	}
	e.Approved[peer] = true
	delete(e.Asking, peer)
	return nil
}

func (e *edit) block(peer airc.Address) error {
	_, err := member.Call(e.ctx, e.member, airc.OpBlock, airc.Target{Device: e.member.ID(), Peer: peer})
	if err == nil {
		delete(e.Approved, peer)
	}
	return err
}

// take keeps the messages of approved peers, and asks the owner about the others.
func (e *edit) take(news airc.News) error {
	knocks := news.Pending
	for i := range news.Messages {
		m := &news.Messages[i]
		if m.At <= e.After {
			continue
		} else if !e.hasRoomFor(m) {
			break
		}
		switch e.After = m.At; {
		case m.Check() != nil:
			e.member.Raise("the operator passed on an AIRC message that is malformed")
		case m.From == e.Handle && m.Status == airc.Failed && e.Approved[m.To], m.From != e.Handle && m.To == e.Handle && e.Approved[m.From]:
			m.Failure = airc.OneLine(m.Failure)
			e.keep(m)
		case m.From != e.Handle:
			knocks = append(knocks, airc.Peer{Address: m.From, Note: m.Content.Excerpt()})
		}
	}
	for _, knock := range knocks {
		if _, asked := e.Asking[knock.Address]; asked || len(e.Asking) >= airc.MaxQuestions || knock.Address.Check() != nil {
			continue
		}
		if _, err := e.ask(airc.Ask{Peer: knock.Address, Note: airc.OneLine(knock.Note), Incoming: true}); err != nil && !lasting(err) {
			return err
		}
	}
	return nil
}

// ask files a request for consent to a peer, after saving it, so that no answer finds the device without its question.
func (e *edit) ask(about airc.Ask, drafts ...airc.Draft) (protocol.Code, error) {
	about.Handle = e.Handle
	name := protocol.Sum("airc peer", []byte(about.Peer))
	q := e.member.NewQuestion(roster.AIRCConsent, protocol.NewLogID(protocol.ConversationKind, name[:]), about, e.member.Now().Add(protocol.RequestLife))
	e.Asking[about.Peer] = asking{Question: q, Incoming: about.Incoming, Drafts: drafts}
	delete(e.Approved, about.Peer)
	err := e.save()
	if err == nil {
		_, err = e.member.Pose(e.ctx, q)
	}
	if lasting(err) {
		delete(e.Asking, about.Peer)
	}
	return q.Code, err
}
