package client

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
)

func authCommands() *cli.Command {
	return shell.Group("auth", "sign this machine in and out",
		shell.Command("login", "sign in with a link from a phone; - reads it from standard input", []string{"LINK"}, nil, login),
		shell.Command("status", "check the sign-in with the operator", nil, nil, signedIn(authStatus)),
		moveCommand(),
		shell.Command("logout", "end the sign-in; a device on this machine stays", nil, nil, logout),
	)
}

// signIn is a command's connection to the operator.
type signIn struct {
	*link.SignIn
	profile profile.Profile
	// folder holds the profile.
	folder string
}

func selectSignIn(r *shell.Run) (folder string, p profile.Profile, err error) {
	folders, err := common.Folders(r)
	if err == nil {
		p, err = profile.Select(r.Airdress, folders.SignIns)
	}
	p.Endpoint = p.With(common.Override(r))
	return folders.SignIns, p, err
}

// signedIn runs a command with a connection, within its time-out.
func signedIn(run func(context.Context, *shell.Run, signIn) error) func(*shell.Run) error {
	return func(r *shell.Run) error {
		folder, p, err := selectSignIn(r)
		if err != nil {
			return err
		}
		ctx, cancel := r.Bounded()
		defer cancel()
		session, err := link.OpenSignIn(ctx, p.Endpoint, p.Pass)
		if err != nil {
			return err
		}
		defer session.Close()
		return run(common.Context(ctx, r), r, signIn{session, p, folder})
	}
}

func describe(p profile.Profile) map[string]any {
	return map[string]any{"signed_in": true, "airdress": p.Name, "fingerprint": p.Airdress, "operator": p.URL}
}

func login(r *shell.Run) error {
	folders, err := common.Folders(r)
	if err != nil {
		return err
	}
	text := r.Arg(0)
	if text == "-" {
		if text, err = r.Secret("Sign-in link:"); err != nil {
			return err
		}
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	p, err := profile.SignIn(ctx, folders.SignIns, text, common.Override(r))
	if err != nil {
		return err
	}
	return r.Print(describe(p), "Signed in to %q at %s.\nNext, make this machine a device: airdress-agent device join%s",
		p.Name, p.URL, common.Here(r, p, "state-dir", folders.SignIns))
}

func authStatus(_ context.Context, r *shell.Run, s signIn) error {
	result := describe(s.profile)
	result["features_off"] = append(protocol.Switches{}, s.Status.Off...)
	return r.Print(result, "Signed in to %q at %s.\nFingerprint: %s", s.profile.Name, s.profile.URL, s.profile.Airdress)
}

func logout(r *shell.Run) error {
	folder, p, err := selectSignIn(r)
	if err != nil {
		return err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	ending, wasUsual := profile.SignOut(ctx, p.Endpoint, p.Pass), profile.IsUsual(p, folder)
	if _, err := profile.Remove(folder, p.Airdress); err != nil {
		return err
	}
	if usual, err := profile.Select("", folder); err == nil && wasUsual {
		r.Note("Commands and editors that name no airdress now use %q.", usual.Name)
	}
	ended := ending == nil || fault.Is(ending, fault.NotSignedIn)
	if !ended {
		r.Note("The token is deleted here, but the operator was not told: %s.", fault.From(ending).Message)
	}
	return r.Print(map[string]any{"airdress": p.Name, "signed_in": false, "ended_at_operator": ended}, "Signed out of %q.", p.Name)
}
