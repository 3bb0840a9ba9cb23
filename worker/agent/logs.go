package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

// LogFormat is the value of the flag --log-format. The zero value is text.
type LogFormat string

const (
	textLogs LogFormat = "text"
	jsonLogs LogFormat = "json"
)

// Set implements pflag.Value.
func (f *LogFormat) Set(s string) error {
	if *f = LogFormat(s); *f != textLogs && *f != jsonLogs {
		return errors.New("choose from text, json")
	}
	return nil
}

// String implements pflag.Value.
func (f *LogFormat) String() string { return string(*f) }

// Type implements pflag.Value.
func (*LogFormat) Type() string { return "text|json" }

// Logger returns one that writes as a controller does.
func (f LogFormat) Logger(out io.Writer) loggo.Logger {
	return f.newLogs(out, "controller").GetLogger("croft.agent")
}

// newLogs returns loggers that write to out, and name a subject with each message.
func (f LogFormat) newLogs(out io.Writer, subject string) *loggo.Context {
	logs := loggo.NewContext(loggo.INFO)
	// This fails only for a name that is taken.
	_ = logs.AddWriter(loggo.DefaultWriterName, loggo.NewSimpleWriter(out, func(e loggo.Entry) string {
		at := e.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z")
		if f != jsonLogs {
			return fmt.Sprintf("%s %-7s %s %s: %s", at, e.Level, e.Module, subject, strings.ReplaceAll(e.Message, "\n", "\n\t"))
		}
		line, _ := json.Marshal(struct { // strings always encode
			Time    string `json:"time"`
			Level   string `json:"level"`
			Module  string `json:"module"`
			Subject string `json:"subject"`
			Message string `json:"message"`
		}{Time: at, Level: strings.ToLower(e.Level.String()), Module: e.Module, Subject: subject, Message: e.Message})
		return string(line)
	}))
	return logs
}

// maxAgentLog is the size at which a machine agent's log file begins again. The controller has its latest lines.
const maxAgentLog = 8 << 20

// bounded keeps a log that is a file from filling the disk. The file is emptied, and not
// replaced, since the supervisor and the instance hold it open.
func bounded(log io.Writer) io.Writer {
	if file, ok := log.(*os.File); ok {
		return boundedFile{file: file}
	}
	return log
}

type boundedFile struct{ file *os.File }

func (b boundedFile) Write(line []byte) (int, error) {
	if info, err := b.file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > maxAgentLog {
		_ = b.file.Truncate(0)
		_, _ = b.file.Seek(0, io.SeekStart)
	}
	return b.file.Write(line)
}
