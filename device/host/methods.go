package host

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

type methodTable map[string]func(ctx context.Context, s *session, params json.RawMessage) (any, error)

var methods = join(
	method(ipc.Whoami, (*session).whoami),
	method(ipc.BusSessions, (*session).sessions),
	method(ipc.BusTopics, (*session).listTopics),
	method(ipc.BusTopicPolicy, (*session).policy),
	method(ipc.BusRead, (*session).read),
	method(ipc.BusWait, (*session).wait),
	method(ipc.BusSearch, (*session).search),
	method(ipc.BusThread, (*session).thread),
	method(ipc.BusPost, (*session).post),
	method(ipc.BusReply, (*session).reply),
	method(ipc.BusAck, (*session).ack),
	method(ipc.BusClaim, (*session).claim),
	method(ipc.BusRenew, (*session).renew),
	method(ipc.BusRelease, (*session).release),
	method(ipc.BusHandoff, (*session).handoff),
	method(ipc.BusClaims, (*session).claims),
	method(ipc.BusCheck, (*session).check),
	method(ipc.BusStateGet, (*session).getState),
	method(ipc.BusStateList, (*session).listState),
	method(ipc.BusStatePut, (*session).putState),
	method(ipc.BusStateDelete, (*session).deleteState),
	method(ipc.ChatConversations, (*session).conversations),
	method(ipc.ChatRead, (*session).readChat),
	method(ipc.ChatSend, (*session).send),
	teamMethods(), contactMethods(), aircMethods(),
	onHost(ipc.DeviceStatus, func(h *Host, ctx context.Context, _ ipc.None) (ipc.Status, error) { return h.Status(ctx), nil }),
	method(ipc.SessionNotices, (*session).notices),
	onHost(ipc.HostRetire, (*Host).retire),
	onHost(ipc.DeviceVerify, (*Host).verify),
	method(ipc.PermissionAsk, (*session).askPermission),
	onHost(ipc.PermissionSettle, (*Host).settlePermission),
	onHost(ipc.DeviceProfile, (*Host).profile),
	onHost(ipc.DeviceJoin, (*Host).Join),
	onHost(ipc.DeviceAwait, (*Host).Await),
	onHost(ipc.DeviceLeave, (*Host).Leave),
)

func onHost[P, R any](name ipc.Method[P, R], run func(*Host, context.Context, P) (R, error)) methodTable {
	return method(name, func(s *session, ctx context.Context, params P) (R, error) { return run(s.host, ctx, params) })
}

func join(tables ...methodTable) methodTable {
	all := methodTable{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// method runs a call within the session's time-out, plus the time that it asks to wait.
func method[P, R any](name ipc.Method[P, R], run func(*session, context.Context, P) (R, error)) methodTable {
	return methodTable{string(name): func(ctx context.Context, s *session, encoded json.RawMessage) (any, error) {
		params, err := ipc.Params[P](encoded)
		if err != nil {
			return nil, err
		}
		limit := s.timeout
		if waits, ok := any(params).(interface{ Wait() time.Duration }); ok {
			limit += waits.Wait()
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if write, ok := any(params).(interface{ IsDry() bool }); ok && write.IsDry() {
			rehearsed, err := ipc.Rehearse(ctx, func(ctx context.Context) (R, error) { return run(s, ctx, params) })
			if err == nil {
				rehearsed.Mail = s.mail()
			}
			return rehearsed, err
		}
		result, err := run(s, ctx, params)
		if carrier, ok := any(&result).(interface{ SetMail(ipc.Mail) }); ok && err == nil {
			carrier.SetMail(s.mail())
		}
		return &result, err
	}}
}

func (s *session) whoami(ctx context.Context, _ ipc.None) (ipc.Self, error) {
	h := s.host
	self := ipc.Self{
		Status: h.Status(ctx), SessionName: s.name(), SessionLabel: s.hello.Label, Topics: []string{}, Capabilities: []string{}, Claims: []bus.Claim{},
		Delivery: "messages wait until bus_read or chat_read is called",
	}
	if s.hello.PushBus || s.hello.PushChat {
		self.Delivery = "messages come by channel pushes or hooks, where the editor has those, or by bus_wait; they stay unread until bus_read or chat_read is called"
	}
	trouble := self.Off.Require(protocol.AgentDevices)
	if trouble == nil {
		trouble = self.Standing.Err()
	}
	if trouble != nil {
		self.Hint = fault.From(trouble).Hint
		return self, nil
	}
	if self.Off.Require(protocol.AgentBus) == nil {
		self.Capabilities = append(self.Capabilities, "bus_read", "bus_write")
	}
	if self.Off.Require(protocol.AgentChat) == nil {
		self.Capabilities = append(self.Capabilities, "chat")
	}
	if s.hello.Join && self.Unconfirmed == "" {
		if err := s.join(ctx); err != nil {
			self.Hint = fault.From(err).Hint
		}
	}
	if h.hasBusKeys() {
		err := s.regrant(ctx)
		if err != nil {
			return self, err
		}
		if self.Claims, err = h.bus.Held(s.writer(protocol.ID{})); err != nil {
			return self, err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	self.OnBus, self.Topics = s.listed.Load(), append(self.Topics, s.topics...)
	return self, nil
}

// ready returns once the session may read: it has joined if it asked to, and
// the device holds every write that was acknowledged before the call.
func (s *session) ready(ctx context.Context) error {
	if err := s.host.bus.Sync(ctx); err != nil {
		return err
	}
	if err := s.regrant(ctx); err != nil || !s.hello.Join {
		return err
	}
	// A full airdress takes no announcement, and must still be read and cleared out.
	if err := s.join(ctx); !fault.Is(err, fault.LimitReached) {
		return err
	}
	return nil
}
