package shell

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/protocol"
)

// The global flags.
const (
	flagAirdress    = "airdress"
	flagOutput      = "output"
	flagCAFile      = "ca-file"
	flagTimeout     = "timeout"
	flagOperatorURL = "operator-url"
	flagNoColor     = "no-color"
	flagVerbose     = "verbose"
	flagVersion     = "version"
	flagHelp        = "help"
)

const (
	outputText = "text"
	outputJSON = "json"

	defaultTimeout = 10 * time.Second
)

func globalFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: flagAirdress, Aliases: []string{"A"}, EnvVars: []string{"AIRDRESS_NAME"}, Usage: "the `NAME` of the airdress to use"},
		&cli.StringFlag{Name: flagOutput, Aliases: []string{"o"}, Value: outputText, Usage: "the `FORMAT` of results: text or json"},
		&cli.StringFlag{Name: flagCAFile, EnvVars: []string{"AIRDRESS_CA_FILE"}, Usage: "trust the certificates in this PEM `FILE`"},
		Seconds(flagTimeout, defaultTimeout, "wait this many `SECONDS` for an answer"),
		&cli.StringFlag{Name: flagOperatorURL, EnvVars: []string{"AIRDRESS_OPERATOR_URL"}, Usage: "reach the operator at this `URL`"},
		&cli.BoolFlag{Name: flagNoColor, DisableDefaultText: true, Usage: "use no colour, as with NO_COLOR"},
		&cli.BoolFlag{Name: flagVerbose, Aliases: []string{"v"}, DisableDefaultText: true, Usage: "log each step to standard error"},
		&cli.BoolFlag{Name: flagVersion, DisableDefaultText: true, Usage: "print the version"},
		&cli.BoolFlag{Name: flagHelp, Aliases: []string{"h"}, DisableDefaultText: true, Usage: "show what a command takes"},
	}
}

// Switch returns a boolean flag that takes a value, as editors' settings need:
// true/false, 1/0, yes/no or on/off in any letter case. An empty value means the
// default, and no value at all (last, or before another flag) means true.
func Switch(name string, value bool, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Value: &switchValue{on: value, preset: value}}
}

// On returns the value of a flag made by Switch.
func (r *Run) On(name string) bool { return r.Generic(name).(*switchValue).on }

type switchValue struct{ on, preset bool }

func (s *switchValue) String() string { return strconv.FormatBool(s.on) }

func (s *switchValue) Set(text string) error {
	on, known := protocol.ParseSwitch(text)
	switch {
	case known:
		s.on = on
	case strings.TrimSpace(text) == "":
		s.on = s.preset
	default:
		return errors.New("it must be true or false")
	}
	return nil
}

func isSwitch(flag cli.Flag) bool {
	generic, ok := flag.(*cli.GenericFlag)
	if ok {
		_, ok = generic.Value.(*switchValue)
	}
	return ok
}

// Seconds returns a flag for a length of time that is not negative: a number of
// seconds ("2.5") or a duration ("1m"). An empty value means the default.
func Seconds(name string, value time.Duration, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Value: &secondsValue{length: value, preset: value}}
}

// Seconds returns the value of a flag made by Seconds.
func (r *Run) Seconds(name string) time.Duration { return secondsOf(r.Context, name) }

func secondsOf(c *cli.Context, name string) time.Duration {
	return c.Generic(name).(*secondsValue).length
}

type secondsValue struct{ length, preset time.Duration }

func (s *secondsValue) String() string { return strconv.FormatFloat(s.length.Seconds(), 'f', -1, 64) }

func (s *secondsValue) Set(text string) error {
	text = strings.TrimSpace(text)
	if text == "" {
		s.length = s.preset
		return nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return errors.New("it must be a length of time such as 10, 2.5 or 1m")
	}
	s.length = length
	return nil
}
