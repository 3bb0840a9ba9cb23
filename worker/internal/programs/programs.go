// Package programs keeps the programs that a machine's agent has been upgraded to. Begin with Dir.
//
// An upgrade is a trial. The old agent makes the link "trial" point to the new program, and exits.
// Its supervisor then runs the new program, and one of two things happens:
//
//   - The new agent joins the controller, and accepts the trial: it renames "trial" to "current".
//   - The supervisor rejects the trial: it removes the link, and runs the earlier program again.
//
// Both act on the one link, so only one of them can succeed.
//
// A supervisor is never upgraded, so these files must keep their meaning in every release.
package programs

import (
	"errors"
	"os"
	"strings"
	"time"
)

// The names in the directory "programs". Each program is there as CHECKSUM/croft.
const (
	programName = "croft"
	currentLink = "current"
	trialLink   = "trial"

	// trialTimeoutFile has the time that the program on trial has to join.
	trialTimeoutFile = "patience"

	// failureFile says why the last trial was rejected.
	failureFile = "failure"
)

// minTrialTimeout is the least time that a trial lasts, whatever trialTimeoutFile says.
const minTrialTimeout = time.Second

// Dir is an agent's directory. Its programs are in the directory "programs" below it.
type Dir string

func (d Dir) programsDir() string {
	return string(d) + "/programs"
}

func (d Dir) file(name string) string {
	return d.programsDir() + "/" + name
}

// Path returns the place of the program that has a checksum.
func (d Dir) Path(sha256 string) string {
	return d.file(sha256 + "/" + programName)
}

// ProgramToRun returns the program that the supervisor is to start, which is original until there
// has been an upgrade. trialTimeout is 0 unless the program is on trial.
func (d Dir) ProgramToRun(original string) (program string, trialTimeout time.Duration) {
	if d.hasTrial() {
		// The file was on disk before the link was made.
		content, _ := os.ReadFile(d.file(trialTimeoutFile))
		timeout, _ := time.ParseDuration(string(content))
		return d.file(trialLink), max(timeout, minTrialTimeout)
	}
	if _, err := os.Stat(d.file(currentLink)); err == nil {
		return d.file(currentLink), 0
	}
	return original, 0
}

func (d Dir) hasTrial() bool {
	_, err := os.Lstat(d.file(trialLink))
	return err == nil
}

// OnTrial returns a name for the program on trial, which tells it from any other. It returns "" if
// there is no trial.
func (d Dir) OnTrial() string {
	target, _ := os.Readlink(d.file(trialLink))
	return target
}

// BeginTrial puts the program that has a checksum on trial. It must be at its Path already.
func (d Dir) BeginTrial(sha256 string, timeout time.Duration) error {
	if err := os.WriteFile(d.file(trialTimeoutFile), []byte(timeout.String()), 0o600); err != nil {
		return err
	}
	if err := syncToDisk(d.file(trialTimeoutFile)); err != nil {
		return err
	}
	if err := os.Symlink(sha256+"/"+programName, d.file(trialLink)); err != nil {
		return err
	}
	return syncToDisk(d.programsDir())
}

// RejectTrial ends the trial as a failure. It reports false if there is no trial any more.
func (d Dir) RejectTrial(reason string) (rejected bool) {
	if !d.hasTrial() {
		return false
	}
	// If the reason cannot be written, the earlier agent just tries the upgrade again.
	_ = os.WriteFile(d.file(failureFile), []byte(reason), 0o600)
	return os.Remove(d.file(trialLink)) == nil
}

// AcceptTrial makes the program on trial the current one. It fails if the trial was rejected.
func (d Dir) AcceptTrial() error {
	if err := os.Rename(d.file(trialLink), d.file(currentLink)); err != nil {
		return errors.New("this agent joined too late to replace the earlier one")
	}
	return syncToDisk(d.programsDir())
}

// IsUnacceptedUpgrade reports whether a program is one of the upgrades here, but not the current
// one. That is so while the program is on trial, and also after its trial was rejected.
func (d Dir) IsUnacceptedUpgrade(program string) bool {
	aboveProgramsOwnDir := strings.TrimSuffix(program, programName) + ".."
	isUpgrade := isSameFile(aboveProgramsOwnDir, d.programsDir())
	return isUpgrade && !d.isCurrent(program)
}

func (d Dir) isCurrent(program string) bool {
	return isSameFile(program, d.file(currentLink))
}

// TrialFailure returns why the last trial was rejected. It returns "" if none was, or after
// ClearTrialFailure.
func (d Dir) TrialFailure() string {
	reason, _ := os.ReadFile(d.file(failureFile))
	return string(reason)
}

// ClearTrialFailure forgets why the last trial was rejected, so that another can begin.
func (d Dir) ClearTrialFailure() {
	_ = os.Remove(d.file(failureFile))
}

// Prune removes every program but the current one. What it cannot remove is left for the next time.
func (d Dir) Prune() {
	entries, _ := os.ReadDir(d.programsDir())
	for _, entry := range entries {
		if entry.IsDir() && !d.isCurrent(d.Path(entry.Name())) {
			_ = os.RemoveAll(d.file(entry.Name()))
		}
	}
}

// Forget removes all programs, so that the supervisor's original one is the agent again.
func (d Dir) Forget() error {
	return os.RemoveAll(d.programsDir())
}

// syncToDisk makes a file's content, or a directory's names, survive a power cut.
func syncToDisk(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	// The file is closed whether or not the sync succeeds.
	syncErr := file.Sync()
	closeErr := file.Close()
	return errors.Join(syncErr, closeErr)
}

// isSameFile reports whether two paths exist, and lead to one file.
func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	if err != nil {
		return false
	}
	return os.SameFile(first, second)
}
