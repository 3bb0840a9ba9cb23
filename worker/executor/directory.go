package executor

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
)

// The executor's own files in a job's directory. No sandbox shows them.
const (
	orderFile  = "order.json"
	resultFile = "result.json"
	logFile    = "log.jsonl"
	basisFile  = "basis"
)

// createDir makes a job's directory, durably. The name is more than the job's id,
// which another controller may have used too.
func createDir(parent string, order *job.Order) (string, error) {
	dir, err := os.MkdirTemp(parent, order.Job.String()+"-")
	if err != nil {
		return "", errors.Trace(err)
	}
	basis := sha256.Sum256(order.State)
	return dir, cmp.Or(os.WriteFile(filepath.Join(dir, basisFile), basis[:], 0o600), writeJSON(dir, orderFile, order), syncDir(parent))
}

// readBasis returns the checksum of the state that a job began with.
func readBasis(dir string) (sum [sha256.Size]byte) {
	data, _ := os.ReadFile(filepath.Join(dir, basisFile)) // without it, that state is only sent again
	copy(sum[:], data)
	return sum
}

func readOrder(dir string) (*job.Order, error) {
	order := &job.Order{}
	return order, readJSON(dir, orderFile, order)
}

func readJSON(dir, name string, value any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(json.Unmarshal(data, value))
}

func writeJSON(dir, name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(dir, name), data, 0o600, renameio.WithTempDir(dir))
	}
	return cmp.Or(errors.Trace(err), syncDir(dir))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(cmp.Or(dir.Sync(), dir.Close()))
}

// remove removes a job's directory. Its order goes first, so that what a crash
// leaves of it is not taken for a job.
func (e *Executor) remove(dir string) {
	_ = os.Remove(filepath.Join(dir, orderFile))
	if os.RemoveAll(dir) == nil {
		return
	}
	// A module's commands may have left directories that cannot be written.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		e.config.Logger.Warningf("cannot remove %s: %v", dir, err)
	}
}
