package agent

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/service"
)

func serviceCommands() *cli.Command {
	group := shell.Group("service", "run the host whenever you are logged in",
		shell.Command("install", "write and start a systemd user unit or a launchd agent", nil, nil, onMachine(installService)),
		shell.Command("uninstall", "stop and delete it", nil, nil, uninstallService),
	)
	group.Flags = []cli.Flag{common.StateDir()}
	return group
}

// servicesOf returns the services of the state folder that the command line names.
func servicesOf(r *shell.Run) (service.Services, error) {
	folders, err := common.Folders(r)
	if err != nil {
		return service.Services{}, err
	}
	home, _ := os.UserHomeDir() // Folders has checked it
	dir, err := filepath.Abs(folders.Agent)
	return service.Services{OS: runtime.GOOS, Home: home, StateDir: dir, Timeout: r.Timeout}, err
}

func installService(r *shell.Run, m *machine) error {
	if !m.folder.Has(m.profile) {
		return roster.NotApproved.Err()
	}
	services, err := servicesOf(r)
	if err != nil {
		return err
	}
	binary, err := shell.Executable()
	if err != nil {
		return err
	}
	// The fingerprint names the airdress whatever other ones the machine signs in to.
	command := []string{binary, "device", "serve", "--airdress", m.profile.Key(), "--state-dir", services.StateDir}
	if url := m.folder.Override.URL; url != "" {
		command = append(command, "--operator-url", url)
	}
	if file := m.folder.Override.CAFile; file != "" {
		if file, err = filepath.Abs(file); err != nil {
			return err
		}
		command = append(command, "--ca-file", file)
	}
	outcome, err := services.Install(r.Ctx(), m.profile.Key(), command)
	if err != nil {
		return err
	}
	return r.Print(outcome, "%s", describeService(outcome, "Wrote", "It is started, and starts whenever you log in."))
}

func uninstallService(r *shell.Run) error {
	services, err := servicesOf(r)
	if err != nil {
		return err
	}
	// Once the machine has left every airdress, whichever services are left go.
	key := service.Any
	if m, err := selectMachine(r, r.Airdress); err == nil {
		key = m.profile.Key()
	} else if r.Airdress != "" || !fault.Is(err, fault.NotSignedIn) {
		return err
	}
	outcomes, err := services.Uninstall(r.Ctx(), key)
	if err != nil {
		return err
	}
	var lines []string
	for _, outcome := range outcomes {
		lines = append(lines, describeService(outcome, "Deleted", "It is stopped."))
	}
	if len(lines) == 0 {
		lines = []string{"No service is installed for this airdress and state folder."}
	}
	return r.Print(map[string]any{"removed": outcomes}, "%s", strings.Join(lines, "\n"))
}

func describeService(outcome service.Outcome, verb, done string) string {
	if len(outcome.ToType) > 0 {
		done = "The service manager did not take it from there (" + outcome.Reason + "). In a login session, type:\n  " + strings.Join(outcome.ToType, "\n  ")
	}
	return verb + " " + outcome.File + "\n" + done
}
