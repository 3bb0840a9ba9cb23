// Package remote has the messages of croft exec, which pass between a user and a command that a
// machine's agent runs for that user.
//
// The controller tells the agent of a [Call]. The agent answers it, and gets the [Command] and an
// [AgentStream], on which it receives [Input] and sends [Output] until the command has ended.
//
// It is not offered to other programs.
package remote

// Call identifies a user's command that waits for an agent to run it.
type Call uint64

// Command is a program to run.
type Command struct {
	// Args are the program's name and its arguments. A Login may have none, for an interactive shell.
	Args []string

	// User runs the command. It is empty for the agent's own user.
	User string

	// Login runs the command as sshd would: through the user's shell, and in the user's home. One argument is
	// then a command line for that shell.
	Login bool

	// Notice is shown at the start of an interactive login.
	Notice string

	// HostKey is set if the stream is to carry the SSH protocol, and no command. Its data then needs no Taken.
	HostKey *HostKey

	// Terminal is the size of the terminal in which the command runs, or nil for no terminal.
	Terminal *Size

	// Term is the value of the variable TERM, for a command that has a terminal.
	Term string
}

// A HostKey is what an agent shows to an SSH client.
type HostKey struct {
	// Seed is the private half of an Ed25519 key.
	Seed []byte

	// Certificate is the controller's signature of that key, in the wire format of SSH.
	Certificate []byte
}

// HostSuffix ends the host name under which an SSH client knows a machine.
const HostSuffix = ".croft"

// Size is the size of a terminal, in characters.
type Size struct {
	Rows    uint16
	Columns uint16
}

// Input is a message from the user to the command.
type Input struct {
	// Data goes to the command's standard input. The sender sends no more Data until an Output
	// with Taken has acknowledged this Data.
	Data []byte

	// End marks the end of the command's standard input.
	End bool

	// Signal names a signal to send to the command, such as SIGINT.
	Signal string

	// Size, if it is not nil, is the new size of the terminal.
	Size *Size
}

// Output is a message from the command to the user. An empty Output comes first, to say that the
// command has started.
type Output struct {
	Stdout []byte
	Stderr []byte

	// Taken acknowledges the Data of the last Input, so that the user may send more.
	Taken bool

	// ExitCode is set in the last Output, and in no other.
	ExitCode *int32
}

// AgentStream is an agent's end of a call. One goroutine may receive while another sends.
type AgentStream interface {
	Receive() (Input, error)
	Send(Output) error
	Close()
}
