package shell

import (
	"bufio"
	"bytes"
	"encoding/json"
	"strings"
	"syscall"
	"testing"
)

type outcome struct {
	stdout, stderr string
	status         int
}

// call runs the demonstration binary. In line, spaces part arguments, "_" stands
// for a space within one, and leading words such as A=b are environment.
func call(t *testing.T, line, stdin string) outcome {
	t.Helper()
	cmd := demo(t)
	for _, word := range strings.Fields(line) {
		if len(cmd.Args) == 1 && word[0] >= 'A' && word[0] <= 'Z' {
			cmd.Env = append(cmd.Env, word)
		} else {
			cmd.Args = append(cmd.Args, strings.NewReplacer("_", " ", "''", "").Replace(word))
		}
	}
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func wantOutcome(t *testing.T, line, stdin string, want outcome) {
	t.Helper()
	if got := call(t, line, stdin); got != want {
		t.Errorf("demo %s\n got %#v\nwant %#v", line, got, want)
	}
}

func TestResults(t *testing.T) {
	for _, c := range [][2]string{
		{"chat send c hi --title t -y --dir d", `["c" "hi"] title=t yes=true dir=d`},
		{"--title t -y --dir d chat send c hi", `["c" "hi"] title=t yes=true dir=d`},
		{"chat --title=a_b send c --yes hi -y there", `["c" "hi" "there"] title=a b yes=true dir=`},
		{"--title serve chat send c hi", `["c" "hi"] title=serve yes=false dir=`},
		{"chat --title leave send c hi", `["c" "hi"] title=leave yes=false dir=`},
		{"--title chat leave c", "c/ true"},
		{"chat send --title --yes c hi", `["c" "hi"] title=--yes yes=false dir=`},
		{"chat send c -- --yes -- -h", `["c" "--yes" "--" "-h"] title= yes=false dir=`},
		{"-- chat send c -y", `["c" "-y"] title= yes=false dir=`},
		{"chat send -1_is_it -_item - -1 --yes_or_no -x=1_holds ''", `["-1 is it" "- item" "-" "-1" "--yes or no" "-x=1 holds" ""] title= yes=false dir=`},
		{"chat send help h", `["help" "h"] title= yes=false dir=`},
		{"chat leave c d", "c/d false"},
		{"elsewhere device join --wait 5", `["device" "join" "--wait" "5"]`},

		{"globals", "|||10s"},
		{"-A a globals --airdress b --ca-file=c --operator-url u --timeout 2.5 --no-color", "b|c|u|2.5s"},
		{"AIRDRESS_NAME=a AIRDRESS_CA_FILE=c AIRDRESS_OPERATOR_URL=u globals --timeout 1m", "a|c|u|1m0s"},
		{"AIRDRESS_NAME=a globals -A b", "b|||10s"},
		{"init --version 3 --name n", "n 3"},
		{"DEMO_NAME=e init", "e 0"},

		{"serve", "false true 1m0s"},
		{"serve --bus true --chat=false --wait 0", "true false 0s"},
		{"--bus _YES_ --chat Off serve --wait 10s", "true false 10s"},
		{"serve --bus 1 --chat 0", "true false 1m0s"},
		{"serve --bus '' --chat= --wait=", "false true 1m0s"},
		{"serve --bus --chat no", "true false 1m0s"},
		{"serve --bus", "true true 1m0s"},

		{"chat send c <a&b> -o json", `{"text":"<a&b>"}`},
		{"--output=json globals", "{}"},
		{"table", "nothing here"},
		{"table -o json", `{"rows":0}`},
		{"table a café_noir", "NAME       STATE  NOTE\na          ok\ncafé noir  ok"},
		{"--version", "demo " + Version()},
		{"chat --version -o json", `{"name":"demo","version":"` + Version() + `"}`},
	} {
		wantOutcome(t, c[0], "", outcome{stdout: c[1] + "\n"})
	}
}

func TestUsageErrors(t *testing.T) {
	for _, c := range [][3]string{
		{"chat", "`demo chat` needs a command", "add one of send, leave, or see `demo chat --help`"},
		{"chat sned c --title t", "`demo chat` has no command \"sned\"", "did you mean `demo chat send`?"},
		{"caht send", "`demo` has no command \"caht\"", "did you mean `demo chat`?"},
		{"zzz", "`demo` has no command \"zzz\"", "see `demo --help`"},
		{"help zzz", "`demo` has no command \"zzz\"", "see `demo --help`"},
		{"chat send c hi --titel t", "`demo chat send` has no flag --titel", "did you mean --title?"},
		{"--zzz 5 globals", "`demo` has no flag --zzz", "see `demo --help`"},
		{"chat send c hi --title", "--title needs a value", "see `demo chat send --help`"},
		{"chat send", "`demo chat send` needs CONVERSATION and TEXT", "see `demo chat send --help`"},
		{"chat leave a b c", "`demo chat leave` does not take the extra argument \"c\"", "see `demo chat leave --help`"},
		{"globals help", "`demo globals` does not take the extra argument \"help\"", "see `demo globals --help`"},
		{"init", "`demo init` needs --name", "see `demo init --help`"},
		{"serve --bus maybe", `invalid value "maybe" for --bus: it must be true or false`, "see `demo serve --help`"},
		{"serve --timeout -1", `invalid value "-1" for --timeout: it must be a length of time such as 10, 2.5 or 1m`, "see `demo serve --help`"},
		{"serve --wait NaN", `invalid value "NaN" for --wait: it must be a length of time such as 10, 2.5 or 1m`, "see `demo serve --help`"},
		{"serve --timeout 0", "--timeout must be more than zero", "see `demo serve --help`"},
	} {
		wantOutcome(t, c[0], "", outcome{stderr: "error: " + c[1] + "\nhint: " + c[2] + "\n", status: 2})
		object, err := json.Marshal(struct {
			Code    string `json:"code"`
			Message string `json:"message"`
			Hint    string `json:"hint"`
		}{"usage", c[1], c[2]})
		must(t, err)
		wantOutcome(t, "-o json "+c[0], "", outcome{stderr: string(object) + "\n", status: 2})
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		line, starts string
		status       int
	}{
		{"", "error: `demo` needs a command\n", 2},
		{"globals -o yaml", "error: --output must be text or json", 2},
		{"globals --zzz -o json", `{"code":"usage"`, 2},
		{"fail refused", "error: no\nhint: try <this>\n", 3},
		{"fail expired -o json", `{"code":"expired","message":"no","hint":"try <this>"}` + "\n", 4},
		{"crash", "error: broke\nhint: ", 1},
		{"abandon", "error: context canceled\n", 1},
		{"stall --timeout 0.01", "error: no answer came in time\n", 5},
		{"confirm", "error: there is no terminal", 7},
		{"secret", "error: standard input ended", 2},
	} {
		if got := call(t, c.line, ""); got.stdout != "" || !strings.HasPrefix(got.stderr, c.starts) || got.status != c.status {
			t.Errorf("demo %s: %#v", c.line, got)
		}
	}
}

func TestHelp(t *testing.T) {
	for line, wants := range map[string][]string{
		"--help":                 {"demo [flags] COMMAND", "chat", "--operator-url URL", "$AIRDRESS_NAME"},
		"help":                   {"demo: shows the shell"},
		"chat help":              {"send   send text"},
		"help chat send":         {"demo chat send [flags] CONVERSATION TEXT..."},
		"chat send -h --unknown": {"--title", "the group's folder", "--timeout SECONDS", "(default: 10)"},
		"init --help":            {"(required)"},
	} {
		got := call(t, line, "")
		for _, want := range wants {
			if !strings.Contains(got.stdout, want) || got.stderr != "" || got.status != 0 {
				t.Errorf("demo %s lacks %q: %#v", line, want, got)
			}
		}
	}
}

func TestOthersTextIsInert(t *testing.T) {
	wantOutcome(t, "say \x1b[2J", "", outcome{stdout: `said \x1b[2J` + "\n", stderr: `note \x1b[2J` + "\n"})
	wantOutcome(t, "say \x1b[2J -o json", "", outcome{stdout: `{"event":"said","text":"\u001b[2J"}` + "\n", stderr: `note \x1b[2J` + "\n"})
	wantOutcome(t, "fail refused \a", "", outcome{stderr: "error: no\\a\nhint: try <this>\n", status: 3})

	table, err := demo(t, "table", "a\nb\tc\x1b").Output()
	must(t, err)
	if want := "NAME       STATE  NOTE\na b c\\x1b  ok\n"; string(table) != want {
		t.Errorf("the table is %q", table)
	}
}

func TestPlain(t *testing.T) {
	const harmless = "a\tb\nnaïve שלום 👩\u200d💻 C:\\dir"
	for text, want := range map[string]string{
		harmless:             harmless,
		"\x1b]52;c;eA==\a":   `\x1b]52;c;eA==\a`,
		"ok\rno\b\x00\x7f":   `ok\rno\b\x00\x7f`,
		"one\r\ntwo":         "one\ntwo",
		"\u009b2J\x9b":       `\u009b2J` + "\ufffd",
		"\u202e\u2066\u2028": `\u202e\u2066\u2028`,
	} {
		if got := Plain(text); got != want || Plain(got) != got {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLogLevels(t *testing.T) {
	for line, detailed := range map[string]bool{"log": false, "log -v": true} {
		got := call(t, line, "")
		if got.stdout != "" || !strings.Contains(got.stderr, "trouble") || strings.Contains(got.stderr, "detail") != detailed {
			t.Errorf("demo %s: %#v", line, got)
		}
	}
}

func TestConcurrentEventsStayWhole(t *testing.T) {
	out, err := demo(t, "flood", "-o", "json").Output()
	must(t, err)
	whole := 0
	for line := range bytes.Lines(out) {
		if json.Valid(line) {
			whole++
		}
	}
	if whole != floodEvents {
		t.Errorf("%d of %d events are whole", whole, floodEvents)
	}
}

func TestPipedInput(t *testing.T) {
	wantOutcome(t, "lines", "one\r\n\n two", outcome{stdout: "<one>\n<>\n< two>\n"})
	wantOutcome(t, "confirm --yes", "one\n", outcome{stdout: "<one>\n"})
	wantOutcome(t, "secret", " abc \n", outcome{stdout: "5 bytes\n"})
	if got := call(t, "confirm", "y\n"); got.status != 7 {
		t.Errorf("a pipe gave consent: %#v", got)
	}
}

func TestSignalEndsQuietly(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		cmd := demo(t, "lines")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdin, err := cmd.StdinPipe()
		must(t, err)
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		_, err = stdin.Write([]byte("running\n"))
		must(t, err)
		_, err = bufio.NewReader(stdout).ReadString('\n')
		must(t, err)

		must(t, cmd.Process.Signal(signal))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted || stderr.Len() > 0 {
			t.Errorf("after %v: %v, %q", signal, err, stderr.String())
		}
	}
}
