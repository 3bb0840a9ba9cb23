// Package agent wires workers into the controller agent and the machine agent,
// and looks after their directories. It is not offered to other programs.
package agent

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/internal/durable"
)

// newLogs returns loggers that write to out, with a subject before each message.
func newLogs(out io.Writer, subject string) *loggo.Context {
	logs := loggo.NewContext(loggo.INFO)
	// This fails only for a name that is taken.
	_ = logs.AddWriter(loggo.DefaultWriterName, loggo.NewSimpleWriter(out, func(e loggo.Entry) string {
		return fmt.Sprintf("%s %-7s %s %s: %s", e.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z"), e.Level, e.Module, subject,
			strings.ReplaceAll(e.Message, "\n", "\n\t"))
	}))
	return logs
}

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
