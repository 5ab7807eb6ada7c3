package service

import (
	"fmt"
	"path/filepath"
	"strings"
)

type systemd struct{ home string }

// A locked keyring or a missing network passes, so there is no limit on restarts.
// A host that is stopped while it stands by exits with 130.
const unitText = `# Written by "airdress-agent service install", which replaces it.
[Unit]
Description=airdress host
StartLimitIntervalSec=0

[Service]
ExecStart=%s
Restart=on-failure
RestartSec=10
RestartPreventExitStatus=%d
SuccessExitStatus=130

[Install]
WantedBy=default.target
`

// unitEscapes follow systemd.syntax(7). The colon before the command keeps $ as it is.
var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)

func (s systemd) place() (dir, extension string) {
	return filepath.Join(s.home, ".config", "systemd", "user"), ".service"
}

func (systemd) describe(_ string, command []string) string {
	// systemd refuses these in a program's path, however they are quoted, but not in an argument.
	if strings.ContainsAny(command[0], `"'\`) {
		command = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, command...)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = `"` + unitEscapes.Replace(word) + `"`
	}
	// The colon belongs within the first word's quotes.
	return fmt.Sprintf(unitText, `":`+strings.Join(words, " ")[1:], needsApproval)
}

func systemctl(args ...string) call {
	return call{words: append([]string{"systemctl", "--user"}, args...)}
}

func (systemd) start(file string) []call {
	unit := filepath.Base(file)
	return []call{systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)}
}

// stop can be typed after the file is gone, which `disable` cannot. Deleting the traces disables the unit.
func (systemd) stop(file string) []call { return []call{systemctl("stop", filepath.Base(file))} }

func (systemd) traces(file string) []string {
	return []string{filepath.Join(filepath.Dir(file), "default.target.wants", filepath.Base(file))}
}
