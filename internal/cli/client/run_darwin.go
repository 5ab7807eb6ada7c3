package client

import "syscall"

// tiedToParent cannot tie a command to this process on macOS.
func tiedToParent(ownGroup bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: ownGroup} }
