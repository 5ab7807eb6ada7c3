package shell

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// Spin keeps one line of status on a terminal, until stop is called and erases it. Anywhere else it shows nothing.
func (r *Run) Spin(status func() string) (stop func()) {
	if r.JSON || !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	const eraseLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		for frame, ticks := 0, time.Tick(100*time.Millisecond); ; frame++ {
			select {
			case <-ticks:
				_ = write(os.Stderr, fmt.Sprintf("%s%c %s", eraseLine, frames[frame%len(frames)], OneLine(status())))
			case <-stopping:
				_ = write(os.Stderr, eraseLine)
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
