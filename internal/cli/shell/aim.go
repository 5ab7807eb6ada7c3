package shell

import (
	"strings"

	"github.com/airdress/airdress/internal/protocol"
)

// suggestion matches a command in a hint that acts on one airdress which the machine knows already.
var suggestion = protocol.Pattern("`(?:airdress (?:bus|chat|doctor|hook|setup|auth (?:status|logout|move)|" +
	"context|inbox|closeout|gate|suggestion|todo|live|subscriptions|handle|profile|contacts|airc)|airdress-agent (?:device|service|phone))\\b[^`]*`")

// Aim adds -A to the commands that a hint suggests after the command failed, if that named an airdress.
// It leaves a phone's commands alone unless a phone's failed, and the other way round, since each has its own names.
func Aim(hint, airdress, failed string) string {
	if strings.TrimSpace(airdress) == "" {
		return hint
	}
	const phone = "airdress-agent phone"
	return suggestion().ReplaceAllStringFunc(hint, func(quoted string) string {
		command := strings.Trim(quoted, "`")
		if strings.HasPrefix(command, phone) != strings.HasPrefix(failed, phone) || strings.Contains(command, " -A ") ||
			strings.HasPrefix(command, phone+" init") || strings.HasPrefix(command, phone+" join") || strings.Contains(command, " --help") {
			return quoted
		}
		return "`" + command + " -A " + Quote(airdress) + "`"
	})
}
