package machiner

import (
	"context"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// advanceSetup places the machine's files, and takes the script setup a step further. It reports
// whether both have succeeded. Until then, the agent's status says how they stand.
func (w *workload) advanceSetup(ctx context.Context) (done bool) {
	if !w.spec.Instructions.Scripted {
		return true
	}
	kit := w.spec.kit
	hasNoSetup := kit.Setup == ""
	begun := w.hasBegun(work.Setup)

	// A machine that is being removed begins nothing new.
	if !w.isAlive() && !begun {
		return hasNoSetup
	}
	if err := w.placeFiles(); err != nil {
		w.setAgentStatus(machine.AgentFailed, err.Error())
		return false
	}
	if hasNoSetup {
		return true
	}
	if w.spec.Instructions.AwaitsBoot && !begun {
		w.setAgentStatus(machine.AgentPending, "setup waits for the start of the instance to end")
		return false
	}

	// Setup must not begin without the credentials that it names.
	if kit.Withheld != "" && !begun {
		w.setAgentStatus(machine.AgentFailed, kit.Withheld)
		return false
	}

	ended, failure := w.advanceOneShot(ctx, work.Setup, kit.Setup, w.spec.Instructions.SetupTimeout)
	if !ended {
		w.setAgentStatus(machine.AgentPending, "setup is running")
		return false
	}
	if failure != "" {
		w.setAgentStatus(machine.AgentFailed, failure)
		return false
	}
	return true
}

// setOwners has the host give files to their owners, whom setup has added by now. It reports whether that has worked.
func (w *workload) setOwners() (done bool) {
	if !w.spec.Instructions.Scripted || !w.isAlive() {
		return true
	}
	if err := w.host.SetOwners(w.spec.kit); err != nil {
		w.setAgentStatus(machine.AgentFailed, err.Error())
		return false
	}
	return true
}

// placeFiles has the host write the machine's files. Later calls only return the same result.
func (w *workload) placeFiles() error {
	if !w.triedPlacingFiles {
		w.triedPlacingFiles = true
		w.placeFilesErr = w.host.WriteFiles(w.spec.kit)
	}
	return w.placeFilesErr
}
