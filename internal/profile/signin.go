package profile

import (
	"context"
	"path/filepath"

	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

// EndpointOf returns the endpoint to remember for a link, given what the command line overrides.
func EndpointOf(invitation protocol.Invitation, override link.Endpoint) (endpoint link.Endpoint, err error) {
	endpoint = link.Endpoint{URL: invitation.Operator}.With(override)
	if endpoint.URL, err = protocol.ParseOperatorURL(endpoint.URL); err == nil && endpoint.CAFile != "" {
		endpoint.CAFile, err = filepath.Abs(endpoint.CAFile)
	}
	return endpoint, err
}

// SignIn spends a sign-in link on a token, verifies the roster against the link, and saves the profile.
func SignIn(ctx context.Context, folder, text string, override link.Endpoint) (Profile, error) {
	invitation, err := protocol.ParseLink(text, protocol.ForSignIn)
	if err != nil {
		return Profile{}, err
	}
	p := Profile{Pass: link.Pass{Airdress: invitation.Airdress, Roster: invitation.Roster, Token: secret.New()}}
	if p.Endpoint, err = EndpointOf(invitation, override); err != nil {
		return Profile{}, err
	}
	// The link works once, so what could stop the save is checked before it is spent.
	earlier, replaces, err := Lookup(folder, p.Airdress)
	if err == nil {
		err = statefile.PrivateDir(folder)
	}
	if err == nil {
		err = link.Once(ctx, p.Endpoint, protocol.OpSignIn, protocol.SignIn{
			Airdress: p.Airdress, Secret: invitation.Secret, Token: protocol.TokenHash(p.Token),
		})
	}
	if err != nil {
		return Profile{}, err
	}
	session, err := link.OpenSignIn(ctx, p.Endpoint, p.Pass)
	if err != nil {
		return Profile{}, err
	}
	defer session.Close()
	p.Name = session.Roster().Name()
	if p, err = Save(folder, p); err == nil && replaces {
		_ = SignOut(ctx, p.Endpoint, earlier.Pass) // its only copy has just been overwritten
	}
	return p, err
}

// SignOut ends a sign-in at the operator.
func SignOut(ctx context.Context, endpoint link.Endpoint, pass link.Pass) error {
	session, err := link.OpenSignIn(ctx, endpoint, pass)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = link.Call(ctx, session.Conn, protocol.OpSignOut, protocol.None{})
	return err
}
