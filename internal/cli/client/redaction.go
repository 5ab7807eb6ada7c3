package client

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/protocol"
)

// maxRedactionInput is far above anything that can be written.
const maxRedactionInput = 16 << 20

func redactionCommand() *cli.Command {
	return shell.Command("redaction-check", "look for secrets in TEXT, or in standard input; exit 3 if there is one", []string{"[TEXT...]"}, nil, redactionCheck)
}

type secretWarning struct {
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Line     int    `json:"line"`
}

func redactionCheck(r *shell.Run) error {
	text, err := textToCheck(r)
	if err != nil {
		return err
	}
	warnings, lines := []secretWarning{}, []string{}
	for _, found := range leak.Find(text) {
		w := secretWarning{Severity: "high", Message: fmt.Sprintf("line %d holds what looks like %s", found.Line, found.What), Line: found.Line}
		warnings, lines = append(warnings, w), append(lines, w.Message)
	}
	result := map[string]any{"ok": len(warnings) == 0, "warnings": warnings}
	if len(warnings) == 0 {
		return r.Print(result, "No secret was found.")
	}
	if err := r.Print(result, "%s", strings.Join(lines, "\n")); err != nil {
		return err
	}
	return shell.Exit(fault.SecretDetected.ExitStatus())
}

func textToCheck(r *shell.Run) (string, error) {
	switch text := strings.Join(r.Args().Slice(), " "); {
	case r.NArg() > 0 && text != "-":
		return text, nil
	case r.NArg() == 0 && r.Interactive():
		return "", fault.New(fault.Usage, "`airdress redaction-check` needs TEXT, or text on standard input")
	}
	input, err := io.ReadAll(io.LimitReader(os.Stdin, maxRedactionInput+1))
	if err != nil {
		return "", err
	}
	return string(input), protocol.CheckSize("the start of standard input", len(input), maxRedactionInput)
}
