package shell

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/airdress/airdress/internal/fault"
)

// lineReader reads standard input only while a line is wanted, because a
// background job that reads its terminal is stopped.
type lineReader struct {
	mu      sync.Mutex // guards buffer and pending
	buffer  *bufio.Reader
	pending chan lineRead // the read in progress, which outlives a cancelled call
}

type lineRead struct {
	text string
	err  error
}

// Interactive reports whether standard input is a terminal.
func (r *Run) Interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ReadLine returns the next line of standard input without its ending, io.EOF
// after the last, or the context's error once it is cancelled.
func (r *Run) ReadLine() (string, error) {
	in := &r.input
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.buffer == nil {
		in.buffer = bufio.NewReader(os.Stdin)
	}
	if in.pending == nil {
		in.pending = make(chan lineRead, 1)
		go readLine(in.buffer, in.pending)
	}
	select {
	case line := <-in.pending:
		in.pending = nil
		return line.text, line.err
	case <-r.Done():
		return "", r.Err()
	}
}

func readLine(from *bufio.Reader, to chan<- lineRead) {
	text, err := from.ReadString('\n')
	if errors.Is(err, io.EOF) && text != "" {
		err = nil
	}
	to <- lineRead{strings.TrimRight(text, "\r\n"), err}
}

// Confirm returns nil if yes is set or the person at the terminal agrees.
// Without a terminal it is fault.NeedsConfirmation, and after any answer but
// yes it is fault.Declined.
func (r *Run) Confirm(question string, yes bool) error {
	if yes {
		return nil
	}
	if !r.Interactive() {
		return fault.New(fault.NeedsConfirmation, "there is no terminal at which to ask %q", question)
	}
	answer, err := r.ask(question + " [y/N]")
	if err != nil {
		r.Note("")
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	default:
		return fault.New(fault.Declined, "the answer was not yes").WithHint("to go ahead, run the command again and answer y")
	}
}

// Secret asks for a line that the terminal does not show. Without a terminal it
// is the next line of standard input, and there is no prompt.
func (r *Run) Secret(prompt string) (text string, err error) {
	if r.Interactive() {
		text, err = r.askUnseen(prompt)
	} else {
		text, err = r.ReadLine()
	}
	if errors.Is(err, io.EOF) {
		return "", fault.New(fault.Usage, "standard input ended with no answer to %q", strings.TrimRight(prompt, ": ")).
			WithHint("type it at a terminal, or pass it as a line on standard input")
	}
	return text, err
}

// askUnseen switches echo off itself: term.ReadPassword cannot be cancelled.
func (r *Run) askUnseen(prompt string) (text string, err error) {
	terminal := int(os.Stdin.Fd())
	before, err := unix.IoctlGetTermios(terminal, getTermios)
	if err != nil {
		return "", err
	}
	silent := *before
	silent.Lflag &^= unix.ECHO
	if err := unix.IoctlSetTermios(terminal, setTermios, &silent); err != nil {
		return "", err
	}
	text, err = r.ask(prompt)
	r.Note("")
	return text, errors.Join(err, unix.IoctlSetTermios(terminal, setTermios, before))
}

func (r *Run) ask(prompt string) (string, error) {
	if err := write(os.Stderr, Plain(strings.TrimRight(prompt, " "))+" "); err != nil {
		return "", err
	}
	return r.ReadLine()
}
