package shell

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
)

// terminal is a command on a pseudo-terminal, and the person at it.
type terminal struct {
	t           *testing.T
	cmd         *exec.Cmd
	person, tty *os.File
	screen      string
}

func atTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	person := os.NewFile(uintptr(fd), "ptmx")
	t.Cleanup(func() { person.Close() })
	must(t, person.SetDeadline(time.Now().Add(20*time.Second)))
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	tty, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { tty.Close() })

	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cmd.Start())
	return &terminal{t: t, cmd: cmd, person: person, tty: tty}
}

func (term *terminal) await(text string) {
	term.t.Helper()
	chunk := make([]byte, 1024)
	for !strings.Contains(term.screen, text) {
		n, err := term.person.Read(chunk)
		if err != nil {
			term.t.Fatalf("no %q in %q: %v", text, term.screen, err)
		}
		term.screen += string(chunk[:n])
	}
}

func (term *terminal) answer(prompt, keys string) {
	term.t.Helper()
	term.await(prompt)
	_, err := term.person.WriteString(keys)
	must(term.t, err)
}

// ends checks the exit status, and that the terminal shows what is typed again.
func (term *terminal) ends(status int) {
	term.t.Helper()
	if err := term.cmd.Wait(); term.cmd.ProcessState.ExitCode() != status {
		term.t.Errorf("ended with %v, want status %d", err, status)
	}
	state, err := unix.IoctlGetTermios(int(term.tty.Fd()), getTermios)
	must(term.t, err)
	if state.Lflag&unix.ECHO == 0 {
		term.t.Error("echo is still off")
	}
}

func TestConfirmAtATerminal(t *testing.T) {
	const prompt = `Delete\x1b it? [y/N] `
	term := atTerminal(t, demo(t, "confirm"))
	term.answer(prompt, " Yes\ntyped ahead\n"+ctrlD)
	term.await("<typed ahead>")
	term.ends(0)

	for keys, status := range map[string]int{"n\n": 3, "\n": 3, "yellow\n": 3, ctrlD: 3, ctrlC: exitInterrupted} {
		term := atTerminal(t, demo(t, "confirm"))
		term.answer(prompt, keys)
		term.ends(status)
	}
}

func TestSecretAtATerminal(t *testing.T) {
	term := atTerminal(t, demo(t, "secret"))
	term.answer("Passphrase: ", "kettle\n")
	term.await("6 bytes")
	term.ends(0)
	if strings.Contains(term.screen, "kettle") {
		t.Errorf("the screen shows %q", term.screen)
	}

	term = atTerminal(t, demo(t, "secret"))
	term.answer("Passphrase: ", "ket"+ctrlC)
	term.ends(exitInterrupted)
}

func TestColour(t *testing.T) {
	withoutColour := demo(t, "fail", "refused")
	withoutColour.Env = append(withoutColour.Env, "NO_COLOR=1")
	for cmd, want := range map[*exec.Cmd]string{
		demo(t, "fail", "refused"):               "\x1b[31merror:\x1b[0m no",
		demo(t, "fail", "refused", "--no-color"): "error: no",
		withoutColour:                            "error: no",
	} {
		term := atTerminal(t, cmd)
		term.await(want)
		term.ends(3)
	}
}
