package seat

import (
	"bytes"
	"os"
	"strconv"
)

// parentOf returns a running process's parent, or zero. proc(5) has it after the name, in brackets, and the state.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // a process that is gone has no fields
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 || string(fields[0]) == "Z" {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
