package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A process is read through /proc. One that has ended has nothing.
type process int

func (p process) read(name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(data)
}

func (p process) bytes(file, field string) int {
	_, after, _ := strings.Cut(p.read(file), "\n"+field+":")
	var kib int
	_, _ = fmt.Sscan(after, &kib)
	return kib << 10
}

func (p process) resident() int     { return p.bytes("status", "VmRSS") }
func (p process) peakResident() int { return p.bytes("status", "VmHWM") }
func (p process) proportional() int { return p.bytes("smaps_rollup", "Pss") }

func (p process) cpu() (total time.Duration) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p))
	for _, thread := range threads {
		var nanos int64
		_, _ = fmt.Sscan(p.read("task/"+thread.Name()+"/schedstat"), &nanos)
		total += time.Duration(nanos)
	}
	return total
}

func (p process) openFiles() int {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p))
	return len(files)
}

func (p process) network() string {
	namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", p))
	return namespace
}

// proportionalOf adds up the memory of the processes that pass a test, with each shared page counted once.
func proportionalOf(counts func(process) bool) (total int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range dirs {
		if pid, _ := strconv.Atoi(filepath.Base(dir)); counts(process(pid)) {
			total += process(pid).proportional()
		}
	}
	return total
}
