package host

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/ipc"
)

// pushes holds the last position pushed of each topic and conversation, so that none is pushed twice.
type pushes map[string]uint64

func newPushes(earlier map[string]uint64) pushes {
	p := pushes{}
	maps.Copy(p, earlier)
	return p
}

func (p pushes) conversations() chat.Cursors {
	cursors := chat.Cursors{}
	for log, seq := range p {
		if id, err := transcript.ParseID(log); err == nil {
			cursors[id] = seq
		}
	}
	return cursors
}

// notification is encoded at most once, however many sessions get it.
type notification struct {
	method  string
	params  any
	log     string
	seq     uint64
	encoded ipc.Push
}

// push needs the host's lock.
func (s *session) push(n *notification) {
	if n.seq <= s.pushes[n.log] {
		return
	}
	if n.encoded == nil {
		var err error
		if n.encoded, err = ipc.NewPush(n.method, n.params); err != nil {
			s.host.device.Log().Warn("a push cannot be encoded", "error", err)
			return
		}
	}
	s.pushes[n.log] = n.seq
	s.peer.Notify(n.encoded)
}

// notify sends a notification that is for one session.
func (s *session) notify(method string, params any) {
	if push, err := ipc.NewPush(method, params); err == nil {
		s.peer.Notify(push)
	}
}

func itemNotification(item *bus.Item) *notification {
	return &notification{method: ipc.PushItem, params: item, log: item.Topic, seq: item.Seq}
}

func messageNotification(message *transcript.Message) *notification {
	return &notification{method: ipc.PushMessage, params: message, log: message.Conversation.String(), seq: message.Seq}
}

// pushItems sends new items of one topic to the sessions that follow it, and to those that they concern.
func (h *Host) pushItems(items []bus.Item) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notifications := make([]*notification, len(items))
	for s := range h.sessions {
		if s.hello.PushChanges {
			s.notify(ipc.PushChange, map[string]string{"topic": items[0].Topic})
		}
		if !s.hello.PushBus || s.topics == nil {
			continue
		}
		self, follows := h.bus.Address(s.name()), slices.Contains(s.topics, items[0].Topic)
		for i := range items {
			if item := &items[i]; follows && replica.IsNews(item, self) || replica.Concerns(item, self) {
				if notifications[i] == nil {
					notifications[i] = itemNotification(item)
				}
				s.push(notifications[i])
			}
		}
	}
}

func (h *Host) pushMessages(messages []transcript.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.brakeChat(messages)
	for i := range messages {
		n := messageNotification(&messages[i])
		for s := range h.sessions {
			if s.hello.PushChat && !messages[i].FromSelf {
				s.push(n)
				s.nudge()
			}
		}
	}
}

// resumeBus pushes the unread items that a session missed while it had no host. It needs the host's lock.
func (s *session) resumeBus() {
	if !s.hello.PushBus || s.hello.Pushed == nil {
		return
	}
	page, err := s.host.bus.PeekUnread(replica.Inbox{Session: s.name(), Topics: s.topics}, s.pushes)
	if err != nil {
		s.host.device.Log().Warn("reading missed items failed", "error", err)
	}
	for i := range page.Items {
		s.push(itemNotification(&page.Items[i]))
	}
}

// resumeChat is resumeBus for chat. It needs the host's lock.
func (s *session) resumeChat() {
	if !s.hello.PushChat || s.hello.Pushed == nil {
		return
	}
	page, err := s.host.chat.PeekUnread(s.name(), s.pushes.conversations())
	if err != nil {
		s.host.device.Log().Warn("reading missed messages failed", "error", err)
	}
	for i := range page.Messages {
		s.push(messageNotification(&page.Messages[i]))
	}
}
