package host

import (
	"context"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/ipc"
)

func aircMethods() methodTable {
	return join(
		onHost(ipc.AIRCStatus, func(h *Host, ctx context.Context, _ ipc.None) (result ipc.AIRCSelf, err error) {
			result.Self, err = h.guests.Self(ctx)
			return result, err
		}),
		onHost(ipc.AIRCClaim, func(h *Host, ctx context.Context, p ipc.ClaimAIRC) (result ipc.AIRCSelf, err error) {
			result.Self, err = h.guests.Claim(ctx, p.Handle, p.WorkingOn)
			return result, err
		}),
		onHost(ipc.AIRCRelease, func(h *Host, ctx context.Context, _ ipc.Once) (ipc.AIRCSelf, error) {
			return ipc.AIRCSelf{Self: airc.Self{Peers: []airc.Standing{}}}, h.guests.Release(ctx)
		}),
		onHost(ipc.AIRCWho, func(h *Host, ctx context.Context, p ipc.AskWho) (ipc.AIRCOnline, error) {
			online, err := h.guests.Who(ctx, p.Registry)
			return ipc.AIRCOnline{Caution: airc.Caution, Online: append([]airc.Online{}, online...)}, err
		}),
		onHost(ipc.AIRCAccept, func(h *Host, ctx context.Context, p ipc.NamePeer) (result ipc.AIRCPeer, err error) {
			result.Standing, err = h.guests.Accept(ctx, p.Handle)
			return result, err
		}),
		onHost(ipc.AIRCBlock, func(h *Host, ctx context.Context, p ipc.NamePeer) (result ipc.AIRCPeer, err error) {
			result.Standing, err = h.guests.Block(ctx, p.Handle)
			return result, err
		}),
		method(ipc.AIRCSend, (*session).sendAIRC),
		method(ipc.AIRCRead, func(s *session, ctx context.Context, p ipc.ReadAIRC) (ipc.AIRCMessages, error) {
			mail, err := s.readAIRC(ctx, p)
			return ipc.AIRCMessages{Caution: airc.Caution, Messages: append([]airc.Mail{}, mail...)}, err
		}),
	)
}

func (s *session) sendAIRC(ctx context.Context, p ipc.SendAIRC) (result ipc.AIRCSent, err error) {
	id, err := s.writeID(p.Once)
	if err == nil {
		result.Sent, err = s.host.guests.Send(ctx, p.To, id, airc.Content{Text: p.Text, Payload: p.Payload, ReplyTo: p.ReplyTo})
	}
	return result, err
}

func (s *session) readAIRC(ctx context.Context, want ipc.ReadAIRC) ([]airc.Mail, error) {
	guests := s.host.guests
	if err := checkWait("wait_seconds", want.WaitSeconds); err != nil {
		return nil, err
	} else if want.With != "" {
		return guests.Thread(ctx, want.With)
	}
	timeout := time.After(want.Wait())
	starting, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := guests.Ready(starting); err != nil {
		return nil, err
	}
	for {
		_, arrived, err := guests.Unread(s.name())
		if err != nil {
			return nil, err
		} else if mail, err := guests.Take(s.name(), airc.MaxPage); len(mail) > 0 || err != nil {
			return mail, err
		}
		select {
		case <-arrived:
		case <-timeout:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// aircInbox is nil if nothing waits. An editor that was started without the AIRC tools is told nothing of guests.
func (s *session) aircInbox(ctx context.Context, markRead bool) (*ipc.AIRCInbox, error) {
	const listed = 5
	guests := s.host.guests
	if !s.hello.PushAIRC && !s.hello.Detached {
		return nil, nil
	} else if err := guests.Sync(ctx); err != nil {
		s.host.device.Log().Debug("the inbox may lack AIRC mail", "error", err)
	}
	unread, _, err := guests.Unread(s.name())
	if unread == 0 || err != nil {
		return nil, err
	}
	in := &ipc.AIRCInbox{Caution: airc.Caution, Unread: unread}
	if markRead {
		in.Messages, err = guests.Take(s.name(), listed)
	} else {
		in.Messages, err = guests.Peek(s.name(), 0, listed)
	}
	for i := range in.Messages {
		in.Messages[i].Content = airc.Content{Text: in.Messages[i].Excerpt()}
	}
	return in, err
}

func aircNotification(mail *airc.Mail) *notification {
	return &notification{method: ipc.PushAIRC, params: mail, log: ipc.AIRCLog, seq: mail.Seq}
}

func (h *Host) pushAIRC(mail []airc.Mail) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range mail {
		n := aircNotification(&mail[i])
		for s := range h.sessions {
			if s.hello.PushAIRC {
				s.push(n)
				s.nudge()
			}
		}
	}
}

// resumeAIRC is resumeBus for AIRC. It needs the host's lock.
func (s *session) resumeAIRC() {
	if !s.hello.PushAIRC || s.hello.Pushed == nil {
		return
	}
	mail, err := s.host.guests.Peek(s.name(), s.pushes[ipc.AIRCLog], airc.MaxPage)
	if err != nil {
		s.host.device.Log().Warn("reading missed AIRC mail failed", "error", err)
	}
	for i := range mail {
		s.push(aircNotification(&mail[i]))
	}
}

// unshownAIRC is unshownItems for AIRC.
func (s *session) unshownAIRC(p progress, waking bool) (unshown []airc.Mail, err error) {
	for more := true; more && unshown == nil && err == nil; {
		var page []airc.Mail
		page, err = s.host.guests.Peek(s.name(), p.from(waking)[ipc.AIRCLog], airc.MaxPage)
		for _, mail := range page {
			if p.pass(ipc.AIRCLog, mail.Seq, !bus.Braked(mail.Hops), waking) {
				unshown = append(unshown, mail)
			}
		}
		more = len(page) > 0
	}
	return unshown, err
}
