package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A process is the id of one on Linux, which is read through /proc. Every figure of a process that
// has ended is zero.
type process int

func (p process) readFile(name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(content)
}

// memoryField returns the bytes in a line such as "VmRSS:  1234 kB".
func (p process) memoryField(file, field string) int {
	_, value, _ := strings.Cut(p.readFile(file), "\n"+field+":")
	var kib int
	_, _ = fmt.Sscan(value, &kib)
	return kib << 10
}

func (p process) residentMemory() int {
	return p.memoryField("status", "VmRSS")
}

func (p process) peakResidentMemory() int {
	return p.memoryField("status", "VmHWM")
}

// proportionalMemory is the PSS, in which a page that several processes share is divided among them.
func (p process) proportionalMemory() int {
	return p.memoryField("smaps_rollup", "Pss")
}

// cpuTime adds up the time that the process's present threads have run for.
func (p process) cpuTime() time.Duration {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p))
	var total time.Duration
	for _, thread := range threads {
		var nanoseconds int64
		_, _ = fmt.Sscan(p.readFile("task/"+thread.Name()+"/schedstat"), &nanoseconds)
		total += time.Duration(nanoseconds)
	}
	return total
}

func (p process) openFiles() int {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p))
	return len(files)
}

func (p process) networkNamespace() string {
	namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", p))
	return namespace
}

// onlyChild returns the child of a process that has one.
func (p process) onlyChild() process {
	child, _ := strconv.Atoi(strings.TrimSpace(p.readFile(fmt.Sprintf("task/%d/children", p))))
	return process(child)
}

// totalMemoryOf adds up the memory of all processes that count, with each shared page counted once.
func totalMemoryOf(counts func(process) bool) int {
	total := 0
	for _, dir := range glob("/proc/[0-9]*") {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if counts(process(pid)) {
			total += process(pid).proportionalMemory()
		}
	}
	return total
}

// glob returns the files that match a pattern, which must be well formed.
func glob(pattern ...string) []string {
	matches, _ := filepath.Glob(filepath.Join(pattern...))
	return matches
}
