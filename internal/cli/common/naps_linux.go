package common

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lengthenNaps lets the kernel end this process's timed sleeps up to a millisecond late. The
// runtime's monitor otherwise wakes every 70 µs under load, which costs a tenth of the CPU.
func lengthenNaps() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0) // only speed depends on it
}
