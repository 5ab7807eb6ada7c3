package testnet

import (
	"maps"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/ipc"
)

// With returns the arguments and some more.
func (a Args) With(more Args) Args {
	all := Args{}
	maps.Copy(all, a)
	maps.Copy(all, more)
	return all
}

// Do is Call for a call that must succeed.
func Do[P, R any](s *Session, method ipc.Method[P, R], args Args) R {
	s.net.T.Helper()
	return Must(Call(s, method, args))(s.net.T)
}

// Command returns a session like the command line's, whose claims nobody renews.
func (m *Machine) Command(name string) *Session {
	return m.Session(ipc.Hello{SessionName: name, Detached: true}, Patience)
}

// Take claims what must be free, and returns the token.
func (s *Session) Take(claim Args) uint64 {
	s.net.T.Helper()
	grant := Do(s, ipc.BusClaim, claim)
	if !grant.Granted {
		s.net.T.Fatalf("%s holds %q", grant.HeldBy, grant.Name)
	}
	return grant.Token
}

// Holders returns a topic's claims, each as "claim:session".
func (s *Session) Holders(topic string) (holders []string) {
	s.net.T.Helper()
	for _, claim := range Do(s, ipc.BusClaims, Args{"topic": topic}).Claims {
		holders = append(holders, claim.Name+":"+claim.HolderSession)
	}
	return holders
}

// Items returns all of a topic.
func (s *Session) Items(topic string) (items []bus.Item) {
	s.net.T.Helper()
	for page := (bus.Page{More: true}); page.More; items = append(items, page.Items...) {
		page = Do(s, ipc.BusRead, Args{"topic": topic, "after_seq": page.NextAfterSeq, "limit": paging.MaxLimit}).Page
	}
	return items
}

// Mail reads the unread items, and returns what their messages say.
func (s *Session) Mail() []string {
	s.net.T.Helper()
	return Contents(Do(s, ipc.BusRead, Args{"limit": paging.MaxLimit}).Page)
}

// Restart stops the host and starts another.
func (m *Machine) Restart() {
	m.Net.T.Helper()
	m.Stop()
	m.Start()
}

// RestartOperator stops the operator and starts another on the same data.
func (n *Net) RestartOperator() {
	n.T.Helper()
	n.StopOperator()
	n.StartOperator()
}
