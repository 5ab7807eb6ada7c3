package shell

import (
	"strings"

	"github.com/airdress/airdress/internal/protocol"
)

var flatten = strings.NewReplacer("\n", " ", "\t", " ")

// Plain makes others' text safe for a terminal.
func Plain(text string) string { return protocol.Printable(text) }

// OneLine is Plain with spaces for newlines and tabs, so that a name or a label
// cannot pass for a further line or column.
func OneLine(text string) string { return flatten.Replace(Plain(text)) }
