package service

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

type launchd struct{ home string }

const agentText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by "airdress-agent service install", which replaces it. -->
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>StandardErrorPath</key>
	<string>%s</string>
</dict>
</plist>
`

// launchd tells only success from failure, so a shell turns one status into success, and passes on the signal to stop.
const agentScript = `trap 'kill $!; wait; exit 0' TERM; "$@" & wait $!; status=$?; [ $status -eq %d ] || exit $status`

func (l launchd) place() (dir, extension string) {
	return filepath.Join(l.home, "Library", "LaunchAgents"), ".plist"
}

func label(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) describe(file string, command []string) string {
	var arguments strings.Builder
	for _, word := range append([]string{"/bin/sh", "-c", fmt.Sprintf(agentScript, needsApproval), "sh"}, command...) {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	log := filepath.Join(l.home, "Library", "Logs", label(file)+".log")
	return fmt.Sprintf(agentText, label(file), arguments.String(), html.EscapeString(log))
}

// start unloads an earlier install first, which fails if there is none.
func (l launchd) start(file string) []call {
	return []call{{words: l.stop(file)[0].words, optional: true}, {words: []string{"launchctl", "bootstrap", domain(), file}}}
}

func (launchd) stop(file string) []call {
	return []call{{words: []string{"launchctl", "bootout", domain() + "/" + label(file)}}}
}

func (launchd) traces(string) []string { return nil }
