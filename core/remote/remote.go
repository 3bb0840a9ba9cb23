// Package remote has what passes between a user and a command that an agent runs for
// them. It is not offered to other programs.
package remote

// Call names a command that waits to be run.
type Call uint64

// Command is a program and its arguments.
type Command struct {
	Args []string

	// Terminal is nil unless it is to have one, whose kind is Term.
	Terminal *Size
	Term     string
}

// Size is that of a terminal.
type Size struct{ Rows, Columns uint16 }

// Input goes to a command. No Data follows other Data before that is Taken.
type Input struct {
	Data []byte
	End  bool

	// Signal is a name such as SIGINT.
	Signal string
	Size   *Size
}

// Output comes from a command. The first is empty, and the last has ExitCode.
type Output struct {
	Stdout, Stderr []byte
	Taken          bool
	ExitCode       *int32
}

// AgentStream is an agent's end of a call. One goroutine may receive while another sends.
type AgentStream interface {
	Receive() (Input, error)
	Send(Output) error
	Close()
}
