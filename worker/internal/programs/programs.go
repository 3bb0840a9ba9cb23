// Package programs keeps the programs that an agent has been upgraded to.
//
// An agent puts a new one on trial, and ends. Its supervisor then runs that one. If it
// joins, it renames the link "trial" to "current". If not, the supervisor removes the link,
// and runs the earlier program again. Only one of the two can succeed.
//
// A supervisor is never upgraded, so these files must keep their meaning in every release.
// It runs before most packages are initialised, so this one imports little.
package programs

import (
	"errors"
	"os"
	"strings"
	"time"
)

const (
	currentLink  = "current"
	trialLink    = "trial"
	patienceFile = "patience"
	failureFile  = "failure"
)

// Dir is an agent's directory.
type Dir string

func (d Dir) path(name string) string { return string(d) + "/programs/" + name }

// Path returns the place of the program with a checksum.
func (d Dir) Path(sha256 string) string { return d.path(sha256 + "/croft") }

// Next returns the program to run, which is original until there has been an upgrade. One
// that is on trial comes with the time that it has to join.
func (d Dir) Next(original string) (program string, patience time.Duration) {
	if _, err := os.Lstat(d.path(trialLink)); err == nil {
		written, _ := os.ReadFile(d.path(patienceFile))
		patience, _ = time.ParseDuration(string(written)) // it was on disk before the link
		return d.path(trialLink), max(patience, time.Second)
	}
	if _, err := os.Stat(d.path(currentLink)); err == nil {
		return d.path(currentLink), 0
	}
	return original, 0
}

// Try puts a program on trial.
func (d Dir) Try(sha256 string, patience time.Duration) error {
	if err := os.WriteFile(d.path(patienceFile), []byte(patience.String()), 0o600); err != nil {
		return err
	}
	if err := flush(d.path(patienceFile)); err != nil {
		return err
	}
	if err := os.Symlink(sha256+"/croft", d.path(trialLink)); err != nil {
		return err
	}
	return flush(d.path(""))
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Reject ends a trial, and reports whether there still was one.
func (d Dir) Reject(why string) bool {
	if _, err := os.Lstat(d.path(trialLink)); err != nil {
		return false
	}
	_ = os.WriteFile(d.path(failureFile), []byte(why), 0o600) // without it, the upgrade is tried again
	return os.Remove(d.path(trialLink)) == nil
}

// OnTrial reports whether the running program is an upgrade that has not been accepted.
func (d Dir) OnTrial(running string) bool {
	beside := strings.TrimSuffix(running, "croft") + ".."
	return sameFile(beside, d.path("")) && !sameFile(running, d.path(currentLink))
}

// Accept ends a trial. It fails if that has been rejected.
func (d Dir) Accept() error {
	if err := os.Rename(d.path(trialLink), d.path(currentLink)); err != nil {
		return errors.New("this agent joined too late to replace the earlier one")
	}
	return flush(d.path(""))
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Failure returns why the last trial was rejected, until Settle.
func (d Dir) Failure() string {
	why, _ := os.ReadFile(d.path(failureFile))
	return string(why)
}

// Settle forgets the last trial. With prune it also removes every program but the current one.
func (d Dir) Settle(prune bool) {
	_ = os.Remove(d.path(failureFile))
	entries, _ := os.ReadDir(d.path(""))
	for _, entry := range entries {
		if prune && entry.IsDir() && !sameFile(d.Path(entry.Name()), d.path(currentLink)) {
			_ = os.RemoveAll(d.path(entry.Name())) // the next upgrade tries again
		}
	}
}

// Forget undoes every upgrade.
func (d Dir) Forget() error { return os.RemoveAll(d.path("")) }
