// Package privatefile keeps the values that an agent makes once and must never lose, such as its
// credential or its keys, in files that only their owner can read.
package privatefile

import (
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
)

// ReadOrCreate returns the content of a file. If there is no such file yet, it calls create, and
// has the new content safely on disk before it returns.
func ReadOrCreate(path string, create func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		return content, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Trace(err)
	}

	content, err = create()
	if err != nil {
		return nil, err
	}
	if err := durable.WriteFile(path, content); err != nil {
		return nil, err
	}
	return content, nil
}
