// Package logformat writes the logs of the controller, the executor and the machine agent, as text
// or as JSON. Begin with Format.NewContext.
package logformat

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

// Format is the value of the flag --log-format. The zero value means Text.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	format := Format(value)
	if format != Text && format != JSON {
		return errors.New("choose from text, json")
	}
	*f = format
	return nil
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "text|json" }

// NewContext returns a set of loggers that write to out. Each line names the subject, which says
// whose log it is, such as "controller" or "machine 3".
func (f Format) NewContext(out io.Writer, subject string) *loggo.Context {
	formatEntry := func(entry loggo.Entry) string {
		if f == JSON {
			return jsonLine(entry, subject)
		}
		return textLine(entry, subject)
	}

	logs := loggo.NewContext(loggo.INFO)
	// AddWriter fails only for a name that is taken, and a new context has no writers.
	_ = logs.AddWriter(loggo.DefaultWriterName, loggo.NewSimpleWriter(out, formatEntry))
	return logs
}

// Logger returns a logger whose lines look like the controller's own. It is for what a command
// says about a controller that is starting or has stopped.
func (f Format) Logger(out io.Writer) loggo.Logger {
	return f.NewContext(out, "controller").GetLogger("croft.agent")
}

// textLine indents the later lines of a message, so that none of them looks like a new entry.
func textLine(entry loggo.Entry, subject string) string {
	timestamp := entry.Timestamp.UTC().Format(timeLayout)
	message := strings.ReplaceAll(entry.Message, "\n", "\n\t")
	return fmt.Sprintf("%s %-7s %s %s: %s", timestamp, entry.Level, entry.Module, subject, message)
}

// jsonEntry is one line of a log in JSON.
type jsonEntry struct {
	Time    string `json:"time"`
	Level   string `json:"level"`
	Module  string `json:"module"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

func jsonLine(entry loggo.Entry, subject string) string {
	// A struct of strings always encodes.
	line, _ := json.Marshal(jsonEntry{
		Time:    entry.Timestamp.UTC().Format(timeLayout),
		Level:   strings.ToLower(entry.Level.String()),
		Module:  entry.Module,
		Subject: subject,
		Message: entry.Message,
	})
	return string(line)
}
