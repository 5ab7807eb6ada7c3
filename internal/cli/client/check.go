package client

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/checkout"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/seat"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func checkCommand() *cli.Command {
	return shell.Command("check", "name the claims that overlap some paths; exit 6 if another session holds one", []string{"[PATH...]"}, []cli.Flag{
		&cli.BoolFlag{Name: "staged", DisableDefaultText: true, Usage: "check the files that git would commit, as the editor that runs this"},
	}, check)
}

func check(r *shell.Run) error {
	config, err := commandSession(r)
	if err != nil {
		return err
	}
	paths := r.Args().Slice()
	if r.Bool("staged") {
		if paths, err = stagedPaths(r.Ctx(), config.Dir); err != nil {
			return err
		}
		config.LiteralPaths = true
		sitWithEditor(r, &config, seat.Seat{})
	} else if len(paths) == 0 {
		return fault.New(fault.Usage, "`airdress bus check` needs a PATH, or --staged")
	}
	client := tools.NewClient(config)
	defer client.Close()
	if r.Bool("staged") && !client.HasDevice() {
		r.Note("This machine is no airdress device, so no claims were checked.")
		return nil
	}
	finder := checkout.Finder{Dir: config.Dir}
	found, err := covering(r.Ctx(), client, slices.Collect(maps.Values(finder.Split(paths, config.LiteralPaths)))...)
	if err != nil {
		return err
	}
	if found.Unconfirmed != "" {
		r.Note("These are the claims as last heard: %s.", found.Unconfirmed)
	}
	c := anothers(found.Claims)
	if c != nil || !r.Bool("staged") || r.JSON {
		err = printClaims(r, found)
	}
	if c == nil || err != nil {
		return err
	}
	return fault.New(fault.ClaimConflict, "session %s on %q holds the claim %q in topic %s until %s", c.HolderSession, c.HolderDevice, c.Name, c.Topic, clock(c.ExpiresAt)).
		WithHint("work elsewhere, wait for it, or ask that session to hand it off")
}

func stagedPaths(ctx context.Context, dir string) (paths []string, err error) {
	listed, err := checkout.Git(ctx, dir, "diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
	for _, path := range strings.FieldsFunc(listed, func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(checkout.Root(dir), path))
	}
	return paths, err
}

// covering returns the claims that overlap any of the paths, each once. Each list is of one repository.
func covering(ctx context.Context, client *tools.Client, lists ...[]string) (ipc.Claims, error) {
	const atOnce = 1000
	all := ipc.Claims{Claims: []bus.Claim{}}
	var calls [][]string
	for _, paths := range lists {
		calls = slices.AppendSeq(calls, slices.Chunk(paths, atOnce))
	}
	for _, some := range calls {
		found, err := tools.Run(ctx, client, ipc.BusCheck, map[string]any{"paths": some})
		if err != nil {
			return all, err
		}
		all.Unconfirmed, all.Mail = found.Unconfirmed, found.Mail
		for _, claim := range found.Claims {
			if !slices.ContainsFunc(all.Claims, func(c bus.Claim) bool { return c.Topic == claim.Topic && c.Name == claim.Name }) {
				all.Claims = append(all.Claims, claim)
			}
		}
	}
	return all, nil
}

// anothers returns the first of the claims that another session holds, or nil.
func anothers(claims []bus.Claim) *bus.Claim {
	if i := slices.IndexFunc(claims, func(c bus.Claim) bool { return !c.Yours }); i >= 0 {
		return &claims[i]
	}
	return nil
}
