package systest

import (
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/creack/pty"

	. "github.com/airdress/airdress/internal/testnet"
)

// process is a command that runs beside its script.
type process struct {
	*exec.Cmd
	script *script
	input  io.WriteCloser
	// output brings standard output and standard error together, and is closed at their end.
	output chan string
	// unread is the output that has come, less what was awaited.
	unread string
}

// inherited names the script's variables that a process gets.
var inherited = []string{
	"PATH", "HOME", "GORACE", "GOCOVERDIR", "DBUS_SESSION_BUS_ADDRESS", "HTTPS_PROXY",
	"AIRDRESS_DATABASE", "AIRDRESS_KEYSTORE", "AIRDRESS_NAME", "AIRDRESS_CA_FILE", "AIRDRESS_OPERATOR_URL", "AIRDRESS_SESSION_NAME", "AIRDRESS_MCP_NO_HOST_SPAWN",
}

// start runs a command on pipes, or on a terminal, until the script ends.
func (s *script) start(name string, atTerminal bool, command ...string) {
	p := &process{Cmd: exec.Command(command[0], command[1:]...), script: s, output: make(chan string, 1<<10)}
	p.Dir = s.MkAbs(".")
	for _, variable := range inherited {
		if value := s.Getenv(variable); value != "" {
			p.Env = append(p.Env, variable+"="+value)
		}
	}
	var from io.Reader
	if atTerminal {
		terminal := Must(pty.Start(p.Cmd))(s.t)
		p.input, from = terminal, terminal
	} else {
		p.input, from = Must(p.StdinPipe())(s.t), Must(p.StdoutPipe())(s.t)
		p.Stderr = p.Stdout
		s.Check(p.Start())
	}
	go func() {
		defer close(p.output)
		for chunk := make([]byte, 32<<10); ; {
			n, err := from.Read(chunk)
			if p.output <- strings.ReplaceAll(string(chunk[:n]), "\r", ""); err != nil {
				return
			}
		}
	}()
	s.processes[name] = p
	s.Defer(p.kill)
}

func (s *script) process(name string) *process {
	if s.processes[name] == nil {
		s.Fatalf("no process is called %s", name)
	}
	return s.processes[name]
}

// kill ends the process, which may have ended already.
func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
	_ = p.input.Close()
}

func (p *process) typeLine(line string) {
	_, err := io.WriteString(p.input, line+"\n")
	p.script.Check(err)
}

// more waits for further output, and reports false at its end.
func (p *process) more() bool {
	select {
	case chunk, open := <-p.output:
		p.unread += chunk
		return open
	case <-time.After(Patience):
		p.script.Fatalf("%v has gone quiet after:\n%s", p.Args, p.unread)
		return false
	}
}

// take waits for a match, cuts it out of the unread output, and returns its last group.
func (p *process) take(pattern string) string {
	wanted := regexp.MustCompile(pattern)
	for !wanted.MatchString(p.unread) {
		if !p.more() {
			p.script.Fatalf("%v ended without %#q:\n%s", p.Args, pattern, p.unread)
		}
	}
	at := wanted.FindStringSubmatchIndex(p.unread)
	group := p.unread[at[len(at)-2]:at[len(at)-1]]
	p.unread = p.unread[:at[0]] + p.unread[at[1]:]
	return group
}

// await waits for output that no earlier await took. The variable gets the match's last group.
func (s *script) await(args []string) {
	if group := s.process(args[0]).take(args[1]); len(args) > 2 {
		s.Setenv(args[2], group)
	}
}

// ends waits for a process's exit status, and puts its unread output in standard output.
func (s *script) ends(args []string) {
	p := s.process(args[0])
	for open := true; open; {
		open = p.more()
	}
	if err := p.Wait(); p.ProcessState.ExitCode() != s.number(args[1]) {
		s.Fatalf("%v ended with %v, not with status %s:\n%s", p.Args, err, args[1], p.unread)
	}
	fmt.Fprint(s.Stdout(), p.unread)
}
