package link

import (
	"context"
	"sync/atomic"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Pass is what a sign-in holds.
type Pass struct {
	Airdress protocol.Hash
	// Roster is the head that came in the link. The operator's roster must include it.
	Roster protocol.Head
	Token  secret.Key
}

// SignIn is the connection of a sign-in that has no device.
type SignIn struct {
	*Conn
	Status protocol.Status
	roster atomic.Pointer[roster.Roster]
}

// OpenSignIn connects, and verifies the roster from its first entry.
func OpenSignIn(ctx context.Context, endpoint Endpoint, pass Pass) (*SignIn, error) {
	s, err := open(ctx, endpoint, pass.Airdress, func(protocol.Challenge) protocol.Hello {
		return protocol.Hello{Airdress: pass.Airdress, Token: pass.Token}
	})
	if err != nil {
		return nil, err
	}
	if err := s.Roster().Includes(pass.Roster); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// OpenAsRoot is OpenSignIn for whoever has the recovery code, and so knows of no roster head.
func OpenAsRoot(ctx context.Context, endpoint Endpoint, root roster.Root) (*SignIn, error) {
	return open(ctx, endpoint, root.Airdress(), root.Hello)
}

func open(ctx context.Context, endpoint Endpoint, airdress protocol.Hash, hello func(protocol.Challenge) protocol.Hello) (*SignIn, error) {
	s := &SignIn{}
	s.roster.Store(roster.New(airdress))
	conn, err := Dial(ctx, endpoint, func(frame *protocol.Frame) error {
		if frame.Log != protocol.RosterLog {
			return nil
		}
		extended, err := s.Roster().ExtendAll(frame.Records)
		if err == nil {
			s.roster.Store(extended)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Conn = conn
	if _, err = Call(ctx, conn, protocol.OpHello, hello(conn.Challenge)); err == nil {
		s.Status, err = Call(ctx, conn, protocol.OpFollow, protocol.Follow{})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

// OpenTopics is protocol.OpOpenTopics.
func (s *SignIn) OpenTopics(ctx context.Context) ([]protocol.OpenTopic, error) {
	return Call(ctx, s.Conn, protocol.OpOpenTopics, protocol.None{})
}

// ReadOpen is protocol.OpReadOpen.
func (s *SignIn) ReadOpen(ctx context.Context, want protocol.ReadOpen) (protocol.OpenPage, error) {
	return Call(ctx, s.Conn, protocol.OpReadOpen, want)
}

// Roster returns the verified roster.
func (s *SignIn) Roster() *roster.Roster { return s.roster.Load() }
