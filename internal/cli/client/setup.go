package client

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/editors"
)

func setupCommand() *cli.Command {
	names := strings.Join(append(editors.Names(), editors.Git, editors.Prompts), "|")
	command := shell.Command("setup", "add the MCP server and the hooks to your editors", []string{"[" + names + "...]"}, []cli.Flag{
		&cli.BoolFlag{Name: "dry-run", DisableDefaultText: true, Usage: "show what would change, and change nothing"},
		&cli.BoolFlag{Name: "remove", DisableDefaultText: true, Usage: "take out what setup adds"},
		&cli.BoolFlag{Name: "contacts", DisableDefaultText: true, Usage: "add the tools that reach other people's agents, and invite the agent to pick its handle"},
		&cli.BoolFlag{Name: "airc", DisableDefaultText: true, Usage: "add the tools that reach outside agents over AIRC, which is not encrypted"},
		common.Yes(), common.StateDir(),
	}, setup)
	command.Description = "Without a name, it sets up every editor that it finds. `git` adds a pre-commit hook\n" +
		"to the current repository, which refuses files that another session has claimed.\n" +
		"`prompts` sends Claude Code's permission prompts to your phones too."
	return command
}

func setupRequest(r *shell.Run) (request editors.Request, err error) {
	request.Airdress, request.Remove = strings.TrimSpace(r.Airdress), r.Bool("remove")
	for _, group := range []string{"contacts", "airc"} {
		if r.Bool(group) {
			request.Groups += " " + group
		}
	}
	for _, name := range r.Args().Slice() {
		request.Names = append(request.Names, strings.ToLower(strings.TrimSpace(name)))
	}
	if dir := r.String("state-dir"); dir != "" {
		if request.StateDir, err = filepath.Abs(shell.Path(dir)); err != nil {
			return request, err
		}
	}
	request.Binary, err = shell.Executable()
	return request, err
}

func setup(r *shell.Run) error {
	user, err := editors.CurrentUser()
	if err != nil {
		return err
	}
	request, err := setupRequest(r)
	if err != nil {
		return err
	}
	plan, err := user.Plan(request)
	if err == nil && !request.Remove && slices.Contains(request.Names, editors.Prompts) {
		err = refuseExposedPhone(r)
	}
	if err != nil {
		return err
	}
	report := func(applied bool, lines ...string) error {
		return r.Print(struct {
			*editors.Plan
			Applied bool `json:"applied"`
		}{plan, applied}, "%s", strings.Join(lines, "\n"))
	}
	switch {
	case len(plan.Changes) == 0 && request.Remove:
		return report(false, append(describePlan(plan), "There is nothing to remove.")...)
	case len(plan.Changes) == 0:
		return report(false, append(describePlan(plan), "Already set up: "+strings.Join(plan.Editors, ", ")+".")...)
	case r.Bool("dry-run"):
		return report(false, append(describePlan(plan), "Nothing was changed.")...)
	}

	// With -o json, only a person who is about to be asked needs the text.
	if !r.JSON || r.Interactive() && !r.Bool("yes") {
		r.Note("%s", strings.Join(describePlan(plan), "\n"))
	}
	if err := r.Confirm("Make these changes?", r.Bool("yes")); err != nil {
		return err
	}
	// A running editor may have rewritten its settings while the question was open.
	if plan, err = user.Plan(request); err != nil {
		return err
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	return report(true, append([]string{"Done."}, plan.Next...)...)
}

func describePlan(plan *editors.Plan) []string {
	var lines []string
	for _, change := range plan.Changes {
		lines = append(lines, fmt.Sprintf("%s: %s", change.Editor, change.File))
		for _, step := range change.Steps {
			lines = append(lines, "  "+shell.OneLine(step))
		}
	}
	return append(lines, plan.Notes...)
}
