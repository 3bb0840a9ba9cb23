package scripts

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
)

// A record is what a script runner keeps on disk about the latest start of its script.
type record struct {
	// The first five fields mean the same as in work.Progress.
	Begun     time.Time `json:"begun"`
	Ended     time.Time `json:"ended,omitzero"`
	Failure   string    `json:"failure,omitempty"`
	LastLines string    `json:"last_lines,omitempty"`
	WasBusy   bool      `json:"was_busy,omitempty"`

	// ProcessGroup is the id of the script's process group, and so of the script's first process.
	// LeaderStartTime tells that process from a later one with the same id.
	ProcessGroup    int    `json:"group,omitempty"`
	LeaderStartTime string `json:"birth,omitempty"`
}

// readRecord returns the zero record for a script that has never been started.
func (d Dir) readRecord(source work.Source) record {
	data, err := os.ReadFile(d.recordPath(source))
	if err != nil {
		return record{}
	}
	var r record
	_ = json.Unmarshal(data, &r) // The file is written whole or not at all.
	return r
}

func (d Dir) writeRecord(source work.Source, r record) error {
	return durable.WriteJSON(d.recordPath(source), r)
}

func (r record) progress() work.Progress {
	return work.Progress{
		Begun:     r.Begun,
		Ended:     r.Ended,
		Failure:   r.Failure,
		LastLines: r.LastLines,
		WasBusy:   r.WasBusy,
	}
}

// killOrphanedScript kills a script that has outlived its runner. It does nothing unless it is sure
// that the recorded id is still the script's.
func (r record) killOrphanedScript() {
	if r.LeaderStartTime != "" && r.LeaderStartTime == processStartTime(r.ProcessGroup) {
		_ = syscall.Kill(-r.ProcessGroup, syscall.SIGKILL)
	}
}

// processStartTime returns when a process began, in clock ticks since the boot. It returns "" if
// there is no such process, or the system has no /proc.
func processStartTime(pid int) string {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return ""
	}

	// The program's name is in parentheses and may have spaces, so fields are counted from its end.
	const startTimeIndex = 19
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startTimeIndex {
		return ""
	}
	return string(fields[startTimeIndex])
}
