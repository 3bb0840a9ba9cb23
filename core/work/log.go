package work

import "time"

// Source is what writes to a machine's log: one of its scripts, its agent, or its console.
type Source string

// The sources of a machine's log.
const (
	Console  Source = "console"
	Agent    Source = "agent"
	Setup    Source = "setup"
	Run      Source = "run"
	Teardown Source = "teardown"
)

// Sources lists all the sources, in the order in which they begin on a machine.
func Sources() []Source {
	return append([]Source{Console}, AgentSources()...)
}

// AgentSources lists the sources whose lines a machine's agent sends. The console is read from outside.
func AgentSources() []Source {
	return []Source{Agent, Setup, Run, Teardown}
}

const (
	// MaxLog is how many bytes of each source's latest lines are kept.
	MaxLog = 128 << 10

	// MaxLine is the length in bytes at which a long line is broken.
	MaxLine = 4 << 10

	// lineOverhead is what a line counts besides its text, so that empty lines are bounded too.
	lineOverhead = 24
)

// Line is one line of a machine's log.
type Line struct {
	Source Source

	// Number counts the lines of one source, from 1.
	Number int64
	Time   time.Time
	Text   string
}

// Size returns how many bytes the line counts towards MaxLog.
func (l Line) Size() int {
	return len(l.Text) + lineOverhead
}
