// Package agent wires workers into the controller agent and the machine agent,
// and looks after their directories. It is not offered to other programs.
package agent

import (
	"io/fs"
	"os"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
)

// readOrCreate returns a private file's content. If there is no file yet, it
// makes the content and has it on disk before it returns.
func readOrCreate(path string, create func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, errors.Trace(err)
	}
	if data, err = create(); err != nil {
		return nil, err
	}
	return data, durable.WriteFile(path, data)
}

// stopPatience is how long an agent gets to stop in order.
const stopPatience = 5 * time.Second
