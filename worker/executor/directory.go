package executor

import (
	"crypto/sha256"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/remove"
)

// The executor's own files in a job's directory. No sandbox shows them.
const (
	// orderFile has the job.Order. A directory is a job only while it has this file.
	orderFile = "order.json"

	// resultFile has the job.Result, once the job has ended.
	resultFile = "result.json"

	// logFile has the job's log, as one storedLine on each line.
	logFile = "log.jsonl"

	// initialStateChecksumFile has the checksum of the state that the job began with.
	initialStateChecksumFile = "basis"
)

// stateChecksum is the SHA-256 of a state file.
type stateChecksum [sha256.Size]byte

// jobDirPattern matches the name of a job's directory: job-ID-RANDOM. The random part is there
// because another controller may have used the same id. The executor touches no other directory.
var jobDirPattern = text.Pattern(`^job-\d+-\d+$`)

// jobsDirIn returns the directory that has the directories of an executor's jobs.
func jobsDirIn(executorDir string) string {
	return filepath.Join(executorDir, "jobs")
}

// createJobDir makes a job's directory, so that it survives a power cut. If it has made the
// directory but cannot fill it, it returns the directory with the error, for the caller to remove.
func createJobDir(jobsDir string, order *job.Order) (string, error) {
	dir, err := os.MkdirTemp(jobsDir, "job-"+order.Job.String()+"-")
	if err != nil {
		return "", errors.Trace(err)
	}
	checksum := sha256.Sum256(order.State)
	if err := os.WriteFile(filepath.Join(dir, initialStateChecksumFile), checksum[:], 0o600); err != nil {
		return dir, errors.Trace(err)
	}
	if err := durable.WriteJSON(filepath.Join(dir, orderFile), order); err != nil {
		return dir, err
	}
	return dir, durable.Sync(jobsDir)
}

// readInitialStateChecksum returns zeros if the file cannot be read. The only harm is that the
// controller may be sent a state that it has.
func readInitialStateChecksum(dir string) stateChecksum {
	var checksum stateChecksum
	data, _ := os.ReadFile(filepath.Join(dir, initialStateChecksumFile))
	copy(checksum[:], data)
	return checksum
}

// removeJobDir removes a job's directory. dir is "" for a job that never got one.
func removeJobDir(dir string, logger loggo.Logger) {
	if dir == "" {
		return
	}
	// The order goes first, so that what a crash leaves of the directory is not taken for a job.
	_ = os.Remove(filepath.Join(dir, orderFile))
	if err := remove.All(dir); err != nil {
		logger.Warningf("cannot remove %s: %v", dir, err)
	}
}
