package shell

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/airdress/airdress/internal/protocol"
)

// Print writes a command's result: with -o json as one object on one line,
// otherwise as the formatted text and a newline. A nil result is {}.
func (r *Run) Print(result any, format string, args ...any) error {
	if r.Muted {
		return nil
	} else if !r.JSON {
		return write(os.Stdout, Plain(fmt.Sprintf(format, args...))+"\n")
	}
	if result == nil {
		result = struct{}{}
	}
	return writeJSON(os.Stdout, result)
}

// Event is Print for a command that keeps running: the object is fields and
// "event". It is safe for concurrent use.
func (r *Run) Event(event string, fields map[string]any, format string, args ...any) error {
	object := make(map[string]any, len(fields)+1)
	maps.Copy(object, fields)
	object["event"] = event
	return r.Print(object, format, args...)
}

// Table is Print whose text is aligned columns, or the sentence empty if there are no rows.
func (r *Run) Table(result any, empty string, header []string, rows [][]string) error {
	if len(rows) == 0 {
		return r.Print(result, "%s", empty)
	}
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = OneLine(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return r.Print(result, "%s", align(strings.Join(lines, "\n")))
}

// Note tells a person about progress, on standard error.
func (r *Run) Note(format string, args ...any) {
	_ = write(os.Stderr, Plain(fmt.Sprintf(format, args...))+"\n")
}

// align turns the tabs in text into columns.
func align(text string) string {
	var padded strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, text)
	_ = columns.Flush() // a strings.Builder does not fail
	lines := strings.Split(padded.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// write and writeJSON make one Write each, which an os.File never interleaves with another.
func write(to *os.File, text string) error {
	_, err := to.WriteString(text)
	return err
}

func writeJSON(to *os.File, object any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return err
	}
	return write(to, protocol.PrintableJSON(encoded.Bytes()))
}
