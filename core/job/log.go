package job

import "time"

// A log that is too long keeps this many bytes of its start, and this many of its end.
const (
	LogHead = 4 << 20
	LogTail = 1 << 20
)

// lineOverhead is what a line counts for beside its text, so that empty lines are bounded too.
const lineOverhead = 64

// Level is how much a line of a log matters.
type Level string

// The levels.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// Source is who wrote a line of a log.
type Source string

// The sources.
const (
	FromController Source = "controller"
	FromExecutor   Source = "executor"
	FromEngine     Source = "engine"

	// FromProvisioner is a command that the module runs, as with local-exec. The word is
	// Terraform's, and has nothing to do with Croft's provisioner.
	FromProvisioner Source = "provisioner"
)

// Line is a line of a job's log.
type Line struct {
	Time   time.Time `json:"time"`
	Level  Level     `json:"level"`
	Source Source    `json:"source"`
	Text   string    `json:"text"`
}

// Size returns the bytes that the line counts for in the limits of a log.
func (l Line) Size() int {
	return len(l.Text) + lineOverhead
}
