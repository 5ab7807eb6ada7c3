package seat

import "golang.org/x/sys/unix"

// parentOf returns a running process's parent, or zero.
func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}
