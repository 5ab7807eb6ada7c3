package rig

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns the user and system time of all of a process's threads, to the nanosecond.
func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) // as clock_getcpuclockid(3) names it
	return time.Duration(used.Nano()), err
}

// procField returns the value of a "name: value" line in a file of /proc, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path) // an unreadable file has no fields
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (p *Process) megabytes(field string) (float64, error) {
	value := procField(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), field)
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	if err != nil {
		return 0, p.explain(fmt.Errorf("its %s cannot be read", field))
	}
	return kibibytes * 1024 / 1e6, nil
}

// Resident returns the process's resident memory, in MB.
func (p *Process) Resident() (float64, error) { return p.megabytes("VmRSS") }

// PeakResident returns the most that Resident has ever been.
func (p *Process) PeakResident() (float64, error) { return p.megabytes("VmHWM") }

// Hardware is what the figures were taken on.
type Hardware struct {
	CPU   string `json:"cpu"`
	Cores int    `json:"cores"`
	Go    string `json:"go"`
	// InMemory means that the data was not on a disk, so that fsync cost nothing.
	InMemory bool `json:"data_in_memory"`
	// FsyncMillis is the mean time to append 4 KiB to a file there and fsync it.
	FsyncMillis float64 `json:"fsync_ms"`
}

// Hardware describes this machine and the data's folder, also on standard error.
func (c Config) Hardware() (Hardware, error) {
	const tmpfs, ramfs, appends = 0x01021994, 0x858458f6, 100
	h := Hardware{CPU: procField("/proc/cpuinfo", "model name"), Cores: runtime.NumCPU(), Go: runtime.Version()}
	file, err := os.CreateTemp(c.Dir, "fsync")
	if err != nil {
		return h, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var system unix.Statfs_t
	err = unix.Statfs(c.Dir, &system)
	h.InMemory = uint32(system.Type) == tmpfs || uint32(system.Type) == ramfs
	start := time.Now()
	for i := 0; i < appends && err == nil; i++ {
		if _, err = file.Write(make([]byte, 4<<10)); err == nil {
			err = file.Sync()
		}
	}
	h.FsyncMillis = 1000 * time.Since(start).Seconds() / appends
	Progress("%s", h)
	return h, err
}

func (h Hardware) String() string {
	text := fmt.Sprintf("%s, %d cores, %s, fsync %.2f ms", h.CPU, h.Cores, h.Go, h.FsyncMillis)
	if h.InMemory {
		text += "; the data is in memory, NOT on a disk: name a folder on one with -dir"
	}
	return text
}
