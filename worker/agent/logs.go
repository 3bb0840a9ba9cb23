package agent

import (
	"io"
	"os"

	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/scripts"
)

// maxLogSize is the size above which the agent's log file is emptied. Little is lost by that,
// since the controller has the latest lines.
const maxLogSize = 8 << 20

// newLogs returns the agent's loggers. Each line goes to the agent's own log, and to the spool from
// which the log shipper sends it to the controller.
func newLogs(config MachineConfig, id machine.ID) *loggo.Context {
	out := config.Log
	if file, isFile := out.(*os.File); isFile {
		out = boundedLog{file: file}
	}
	logs := logformat.Text.NewContext(out, "machine "+string(id))

	spool := scripts.Dir(config.Dir).Spool().NewWriter(work.Agent)
	spoolLine := func(entry loggo.Entry) string { return entry.Level.String() + " " + entry.Message }
	// AddWriter fails only for a name that is taken.
	_ = logs.AddWriter("spool", loggo.NewSimpleWriter(spool, spoolLine))
	return logs
}

// boundedLog keeps a log file from filling the disk. The file is emptied, and not replaced, since
// the supervisor and the instance hold it open.
type boundedLog struct{ file *os.File }

func (l boundedLog) Write(line []byte) (int, error) {
	if l.isTooLarge() {
		// If the file cannot be emptied, the line is still worth writing.
		_ = l.file.Truncate(0)
		_, _ = l.file.Seek(0, io.SeekStart)
	}
	return l.file.Write(line)
}

// isTooLarge is false for a terminal or a pipe.
func (l boundedLog) isTooLarge() bool {
	info, err := l.file.Stat()
	return err == nil && info.Mode().IsRegular() && info.Size() > maxLogSize
}
