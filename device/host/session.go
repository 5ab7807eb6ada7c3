package host

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// session is one connection to the socket: an editor, a command or a script.
type session struct {
	host *Host
	peer *ipc.Peer

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// greeting is set before any other call runs.
	greeting sync.Once
	hello    ipc.Hello
	timeout  time.Duration
	// listed means that the session is subscribed, and that the bus has been told of it.
	listed    atomic.Bool
	following following

	// The host's lock guards these.
	topics    []string
	grantedBy *roster.Roster
	present   bool
	// taker is set when it becomes present.
	taker  bus.Taker
	pushes pushes
	lost   []ipc.Holding
	// nudged is closed when a chat message comes or a claim is lost, if a call waits for that.
	nudged chan struct{}
}

func (h *Host) accept(peer *ipc.Peer) ipc.Handler {
	s := &session{host: h, peer: peer}
	s.life, s.end = context.WithCancel(h.life)
	return s
}

func (s *session) name() string { return s.hello.SessionName }

// complete checks a hello and fills in its defaults.
func (h *Host) complete(hello ipc.Hello) (_ ipc.Hello, err error) {
	if hello.Version != ipc.Version {
		return hello, fault.New(fault.VersionMismatch, "the host speaks version %d of the socket's contract, not %d", ipc.Version, hello.Version)
	}
	if hello.SessionName, err = bus.ParseSession(cmp.Or(hello.SessionName, ipc.DefaultSession)); err != nil {
		return hello, err
	}
	if hello.Topics, err = bus.ParseTopics(hello.Topics...); err != nil {
		return hello, err
	}
	hello.Label = cmp.Or(protocol.CleanLabel(hello.Label), h.device.Card().Label)
	return hello, protocol.CheckLabel("the session's label", hello.Label)
}

// greet names the session, once, and reports whether this call did.
func (s *session) greet(hello ipc.Hello) (first bool) {
	s.greeting.Do(func() {
		if hello.Editor == (protocol.ID{}) && !hello.Detached {
			hello.Editor = protocol.NewID(s.host.device.Now())
		}
		first, s.hello, s.timeout = true, hello, cmp.Or(ipc.Duration(hello.TimeoutSeconds), ipc.DefaultTimeout)
		s.host.mu.Lock()
		s.host.sessions[s] = struct{}{}
		s.pushes = newPushes(hello.Pushed)
		s.resumeChat()
		s.resumeAIRC()
		s.host.mu.Unlock()
		if hello.Join {
			s.running.Go(s.joinWhenPossible)
		}
	})
	return first
}

func (s *session) sayHello(params json.RawMessage) (any, error) {
	hello, err := ipc.Params[ipc.Hello](params)
	if err == nil {
		hello, err = s.host.complete(hello)
	}
	if err == nil && !s.greet(hello) {
		err = fault.New(fault.Invalid, "hello must be a connection's first call, and its only hello")
	}
	return s.host.self, err
}

// Call implements ipc.Handler.
func (s *session) Call(ctx context.Context, name string, params json.RawMessage) (any, error) {
	if name == string(ipc.MethodHello) {
		return s.sayHello(params)
	}
	run, known := methods[name]
	if !known {
		return nil, ipc.ErrNoMethod
	}
	s.greet(ipc.Hello{SessionName: ipc.DefaultSession, Label: s.host.device.Card().Label})
	return run(ctx, s, params)
}

// Close implements ipc.Handler.
func (s *session) Close() {
	s.end()
	s.running.Wait()
	h := s.host
	h.mu.Lock()
	delete(h.sessions, s)
	present := s.present
	h.nudgeWaiter(s.name())
	h.mu.Unlock()
	if present {
		// The claims go first, so that whoever sees the session gone finds them free.
		s.releaseClaims()
		s.depart()
	}
}

func (s *session) writer(once protocol.ID) replica.Writer {
	return replica.Writer{Name: s.name(), Label: s.hello.Label, Editor: s.hello.Editor, Once: once}
}

// beginWrite puts the session on the bus, and returns it as the writer of one write.
func (s *session) beginWrite(ctx context.Context, once ipc.Once) (replica.Writer, error) {
	id, err := s.writeID(once)
	if err == nil {
		err = s.join(ctx)
	}
	return s.writer(id), err
}

// nudge needs the host's lock.
func (s *session) nudge() {
	if s.nudged != nil {
		close(s.nudged)
		s.nudged = nil
	}
}

// mail returns what goes with every result. A count that cannot be read is left at zero, since the call itself succeeded.
func (s *session) mail() (mail ipc.Mail) {
	h := s.host
	h.mu.Lock()
	topics := s.topics
	if mail.LostClaims, s.lost = s.lost, nil; mail.LostClaims != nil {
		h.attentionOf(s.name()).lost = nil
	}
	h.mu.Unlock()
	mail.Alert = s.newsOfRestore()
	if h.hasBusKeys() {
		mail.Unread, _, _ = h.bus.Unread(replica.Inbox{Session: s.name(), Topics: topics}, false)
	}
	if s.hello.PushChat {
		mail.UnreadChat, _ = h.chat.Unread(s.name())
	}
	if s.hello.PushAIRC {
		mail.UnreadAIRC, _, _ = h.guests.Unread(s.name())
	}
	return mail
}

// writeID returns the id under which a write lands once, or zero if the caller named none.
func (s *session) writeID(once ipc.Once) (protocol.ID, error) {
	if once.IdempotencyKey == "" {
		return once.WriteID, nil
	}
	err := protocol.CheckSize("the idempotency key", len(once.IdempotencyKey), protocol.MaxLabel)
	return s.host.device.Tag("idempotency key", s.name(), once.IdempotencyKey), err
}
