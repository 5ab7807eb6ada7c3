package testnet

import (
	"slices"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Same ends the test unless got is the values wanted, in order.
func Same[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// Equal ends the test unless got is the value wanted.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	Same(t, []T{got}, want)
}

// Failure returns a call's error alone.
func Failure[T any](_ T, err error) error { return err }

// Conversation starts a conversation on the phone, and adds the agents that have these labels.
func (n *Net) Conversation(title string, agents ...string) protocol.LogID {
	n.T.Helper()
	id := Must(n.Phone.StartConversation(n.Ctx(), title))(n.T)
	for _, label := range agents {
		Must(n.Phone.Assign(n.Ctx(), id, label))(n.T)
	}
	return id
}

// Say sends a message from the phone.
func (n *Net) Say(conversation protocol.LogID, text string) {
	n.T.Helper()
	Must(n.Phone.Chat.Send(n.Ctx(), conversation, protocol.ID{}, chat.Draft{Text: text}))(n.T)
}

// Unassign takes an agent out of a conversation, on the phone.
func (n *Net) Unassign(conversation protocol.LogID, label string) {
	n.T.Helper()
	Must(n.Phone.Unassign(n.Ctx(), Must(n.Phone.FindConversation(conversation.String()))(n.T), label))(n.T)
}

// SetPolicy changes a topic's rules on the phone.
func (n *Net) SetPolicy(topic string, change protocol.PolicyChange) {
	n.T.Helper()
	Check(n.T, n.Phone.Bus.Sync(n.Ctx()))
	Check(n.T, n.Phone.Bus.SetPolicy(n.Ctx(), replica.Writer{Name: "owner", Label: "phone"}, topic, change, protocol.Code{}))
}

// SignIn connects with the machine's token alone.
func (m *Machine) SignIn() *link.SignIn {
	m.Net.T.Helper()
	session := Must(link.OpenSignIn(m.Net.Ctx(), m.Profile.Endpoint, m.Profile.Pass))(m.Net.T)
	m.Net.T.Cleanup(session.Close)
	return session
}

// Post posts to a topic.
func (s *Session) Post(topic, content string) (ipc.Posted, error) {
	return Call(s, ipc.BusPost, Args{"topic": topic, "content": content})
}

// Send sends a chat message.
func (s *Session) Send(conversation protocol.LogID, text string) (ipc.Sent, error) {
	return Call(s, ipc.ChatSend, Args{"conversation_id": conversation, "text": text})
}

// History returns the contents of a topic's first page.
func (s *Session) History(topic string) []string {
	s.net.T.Helper()
	return Contents(Must(Call(s, ipc.BusRead, Args{"topic": topic, "limit": paging.MaxLimit}))(s.net.T).Page)
}

// Transcript returns the texts of a conversation's first page.
func (s *Session) Transcript(conversation protocol.LogID) []string {
	s.net.T.Helper()
	return Texts(Must(Call(s, ipc.ChatRead, Args{"conversation_id": conversation}))(s.net.T).Page)
}

// Contents returns what a page's messages say.
func Contents(page bus.Page) (contents []string) {
	for _, item := range page.Items {
		if item.Kind == bus.KindMessage {
			contents = append(contents, item.Content)
		}
	}
	return contents
}

// Texts returns what a page's messages say.
func Texts(page transcript.Page) (texts []string) {
	for _, message := range page.Messages {
		texts = append(texts, message.Text)
	}
	return texts
}
