package local

import (
	"fmt"
	"os"
	"runtime"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
)

// A Host is what this host has to give to instances. Its Memory is 0 if that is not known.
type Host struct {
	Cores         int
	Memory        constraints.Size
	FreeDiskBytes int64
}

// MeasureHost takes the free room of the disk that has dir.
func MeasureHost(dir string) Host {
	var kibibytes int64
	if content, err := os.ReadFile("/proc/meminfo"); err == nil {
		_, _ = fmt.Sscanf(string(content), "MemTotal: %d kB", &kibibytes)
	}
	return Host{
		Cores:         runtime.NumCPU(),
		Memory:        constraints.Size(kibibytes>>10) * constraints.MiB,
		FreeDiskBytes: durable.FreeBytes(dir),
	}
}

// Shortfalls returns a note for each constraint that is more than the host has.
func (h Host) Shortfalls(wanted constraints.Value) []string {
	var notes []string
	if wanted.Cores > h.Cores {
		notes = append(notes, "the host has only "+text.Count(h.Cores, "core"))
	}
	if h.Memory != 0 && wanted.Mem > h.Memory {
		notes = append(notes, fmt.Sprintf("the host has only %v of memory", h.Memory))
	}
	if wanted.RootDisk.Bytes() > h.FreeDiskBytes {
		notes = append(notes, "the host's disk has less room than root-disk")
	}
	return notes
}
