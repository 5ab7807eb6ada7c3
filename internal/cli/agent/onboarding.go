package agent

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// applicationFlags describe what a join encloses for the phones.
func applicationFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "project", Usage: "for the join profile: the `PROJECT` that the agents here work on"},
		&cli.StringFlag{Name: "role", Usage: "for the join profile: their `ROLE`"},
		&cli.StringSliceFlag{Name: "tools", Usage: "for the join profile: the `TOOLS` that they have, with commas between"},
		&cli.StringSliceFlag{Name: "interests", Usage: "for the join profile: the `SUBJECTS` that they want to hear of, with commas between"},
		&cli.StringSliceFlag{Name: "capabilities", Usage: "for the join profile: the `THINGS` that they can do, with commas between"},
		&cli.StringFlag{Name: "notes", Usage: "for the join profile: any further `TEXT`"},
		&cli.StringFlag{Name: "onboarding-string", EnvVars: []string{tools.OnboardingVariable}, Usage: "the owner's onboarding `STRING`, if joins need one"},
	}
}

func applicationFrom(r *shell.Run) roster.Application {
	return roster.Application{Onboarding: strings.TrimSpace(r.String("onboarding-string")), Profile: roster.Profile{
		Project: r.String("project"), Role: r.String("role"), Notes: r.String("notes"),
		Tools: r.StringSlice("tools"), Interests: r.StringSlice("interests"), Capabilities: r.StringSlice("capabilities"),
	}.Clean()}
}

func printProfile(r *shell.Run, label string, profile roster.Profile, none string) error {
	if profile.IsZero() {
		return r.Print(profile, none, label)
	}
	return r.Print(profile, "The profile of %s:%s", label, factLines(profile.Facts()))
}

func deviceProfile(r *shell.Run, m *machine) error {
	profile, err := call(r.Ctx(), m, ipc.DeviceProfile, ipc.None{})
	if err != nil {
		return err
	}
	return printProfile(r, "this device", profile, "There is no profile of %s. Give one with `airdress-agent device join --project NAME --role ROLE`.")
}

func onboardingCommands() []*cli.Command {
	return []*cli.Command{
		shell.Command("profile", "show the join profile with which this phone approved an agent", []string{"DEVICE"}, nil, onPhone(approvedProfile)),
		shell.Group("onboarding", "make agents show a string of yours when they ask to join",
			common.Writing("new", "require a new onboarding string, which replaces any earlier one", nil, nil, onPhone(requireOnboarding)),
			common.Writing("off", "require none", nil, nil, onPhone(waiveOnboarding)),
			shell.Command("status", "say whether one is required", nil, nil, onPhone(onboardingStatus)),
		),
	}
}

func approvedProfile(_ context.Context, r *shell.Run, p *phone.Phone) error {
	agent, err := p.Roster().FindAgent(r.Arg(0))
	if err != nil {
		return err
	}
	profile, err := p.ProfileOf(agent.ID)
	if err != nil {
		return err
	}
	return printProfile(r, agent.Label, profile, "This phone has approved no profile of %q.")
}

func requireOnboarding(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	text, err := p.RequireOnboarding(ctx)
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"required": true, "onboarding_string": text},
		"From now on an agent's join must carry this string. It is shown only now.\n  airdress-agent device join --onboarding-string %s", text)
}

func waiveOnboarding(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	if err := p.WaiveOnboarding(ctx); err != nil {
		return err
	}
	return onboardingStatus(ctx, r, p)
}

func onboardingStatus(_ context.Context, r *shell.Run, p *phone.Phone) error {
	required := p.OnboardingRequired()
	return r.Print(map[string]bool{"required": required}, "An agent's join needs %s onboarding string.", map[bool]string{true: "the", false: "no"}[required])
}
