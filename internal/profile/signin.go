package profile

import (
	"context"
	"path/filepath"

	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

// Settle returns an endpoint as it is remembered: in its regular form, and good from any working folder.
func Settle(endpoint link.Endpoint) (_ link.Endpoint, err error) {
	if endpoint.URL, err = protocol.ParseOperatorURL(endpoint.URL); err == nil && endpoint.CAFile != "" {
		endpoint.CAFile, err = filepath.Abs(endpoint.CAFile)
	}
	return endpoint, err
}

// Redeem spends a sign-in link on a token, and verifies the roster against the link.
func Redeem(ctx context.Context, text string, override link.Endpoint) (Profile, error) {
	invitation, err := protocol.ParseLink(text, protocol.ForSignIn)
	if err != nil {
		return Profile{}, err
	}
	p := Profile{Pass: link.Pass{Airdress: invitation.Airdress, Roster: invitation.Roster, Token: secret.New()}}
	if p.Endpoint, err = Settle(link.Endpoint{URL: invitation.Operator}.With(override)); err == nil {
		p.Operator, err = link.Fingerprint(ctx, p.Endpoint)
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
	return p, nil
}

// SignIn redeems a link, and saves the profile.
func SignIn(ctx context.Context, folder, text string, override link.Endpoint) (Profile, error) {
	// The link works once, so what could stop the save is checked before it is spent.
	earlier, err := Load(folder)
	if err == nil {
		err = statefile.PrivateDir(folder)
	}
	var p Profile
	if err == nil {
		p, err = Redeem(ctx, text, override)
	}
	if err == nil {
		p, err = Save(folder, p)
	}
	if i := indexOf(earlier, p.Airdress); err == nil && i >= 0 {
		_ = SignOut(ctx, p.Endpoint, earlier[i].Pass) // its only copy has just been overwritten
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
