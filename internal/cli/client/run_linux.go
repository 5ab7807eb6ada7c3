package client

import "syscall"

// tiedToParent ends a command when this process is killed, since its claim ends then too.
func tiedToParent(ownGroup bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: ownGroup, Pdeathsig: syscall.SIGKILL}
}
