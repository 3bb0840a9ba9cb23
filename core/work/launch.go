package work

import "time"

// Source is one of a machine's scripts, or its agent.
type Source string

// The sources of a machine's log.
const (
	Agent    Source = "agent"
	Setup    Source = "setup"
	Run      Source = "run"
	Teardown Source = "teardown"
)

// Sources lists them.
func Sources() []Source { return []Source{Agent, Setup, Run, Teardown} }

// Launch is one start of a script.
type Launch struct {
	Source Source
	Script Script
	User   string
	Env    map[string]string

	// Secrets are masked in its output.
	Secrets []string

	// Once forbids the start if there has been another.
	Once bool
}

// Progress is how the latest start of a script stands. It is the zero value if there was none.
type Progress struct {
	Begun, Ended time.Time

	// Failure says how it ended, unless that was well. Lost is set if nobody saw how.
	Failure string
	Lost    bool

	// WasBusy is set if run made the busy file.
	WasBusy bool

	// LastLines are the end of its output.
	LastLines string
}

// Running reports whether it has begun and not ended.
func (p Progress) Running() bool { return !p.Begun.IsZero() && p.Ended.IsZero() }

// Line is one line of a machine's log. The lines of a source are numbered from 1.
type Line struct {
	Source Source
	Number int64
	Time   time.Time
	Text   string
}

// MaxLog is how many bytes of each source's latest lines are kept, and MaxLine where a
// long line is broken.
const (
	MaxLog  = 128 << 10
	MaxLine = 4 << 10
)

// Size returns what a line counts towards MaxLog.
func (l Line) Size() int { return len(l.Text) + 24 }
