package executor

import (
	"crypto/sha256"
	"encoding/json"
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
	orderFile  = "order.json"
	resultFile = "result.json"
	logFile    = "log.jsonl"
	basisFile  = "basis"
)

// jobDirName is that of a job's directory. It has more than the job's id, which
// another controller may have used too. Any other is not the executor's to touch.
var jobDirName = text.Pattern(`^job-\d+-\d+$`)

// createDir makes a job's directory, durably.
func createDir(parent string, order *job.Order) (string, error) {
	dir, err := os.MkdirTemp(parent, "job-"+order.Job.String()+"-")
	if err != nil {
		return "", errors.Trace(err)
	}
	basis := sha256.Sum256(order.State)
	if err := os.WriteFile(filepath.Join(dir, basisFile), basis[:], 0o600); err != nil {
		return dir, errors.Trace(err)
	}
	if err := durable.WriteJSON(filepath.Join(dir, orderFile), order); err != nil {
		return dir, err
	}
	return dir, durable.SyncDir(parent)
}

// readBasis returns the checksum of the state that a job began with.
func readBasis(dir string) (sum [sha256.Size]byte) {
	data, _ := os.ReadFile(filepath.Join(dir, basisFile)) // without it, that state is only sent again
	copy(sum[:], data)
	return sum
}

func readJSON(dir, name string, value any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(json.Unmarshal(data, value))
}

// removeDir removes a job's directory, if it has one. Its order goes first, so that
// what a crash leaves of it is not taken for a job.
func removeDir(dir string, logger loggo.Logger) {
	if dir == "" {
		return
	}
	_ = os.Remove(filepath.Join(dir, orderFile))
	if err := remove.All(dir); err != nil {
		logger.Warningf("cannot remove %s: %v", dir, err)
	}
}
