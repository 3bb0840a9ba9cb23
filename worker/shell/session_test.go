package shell

import (
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/worker/scripts"
)

// channelStream is the agent's end of a stream whose other end is the test.
type channelStream struct {
	inputs  chan remote.Input
	outputs chan remote.Output
}

func (s channelStream) Receive() (remote.Input, error) {
	input, ok := <-s.inputs
	if !ok {
		return remote.Input{}, io.EOF
	}
	return input, nil
}

func (s channelStream) Send(output remote.Output) error {
	// The session uses its buffer again once Send has returned.
	output.Stdout = slices.Clone(output.Stdout)
	output.Stderr = slices.Clone(output.Stderr)
	s.outputs <- output
	return nil
}

func (channelStream) Close() {}

// startSession starts a command. The test must close the stream's inputs, which hangs up.
func startSession(t *testing.T, command remote.Command) channelStream {
	stream := channelStream{inputs: make(chan remote.Input, 2), outputs: make(chan remote.Output, 100)}
	dir := t.TempDir()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		runSession(stream, command, sessionConfig{scripts: scripts.Dir(dir), variables: map[string]string{"PATH": "/usr/bin:/bin"}})
	}()
	t.Cleanup(func() { <-ended })
	return stream
}

type outcome struct {
	stdout, stderr string
	inputsTaken    int
	exitCode       int32
}

func (s channelStream) readToExit() outcome {
	var result outcome
	for {
		output := <-s.outputs
		result.stdout += string(output.Stdout)
		result.stderr += string(output.Stderr)
		if output.Taken {
			result.inputsTaken++
		}
		if output.ExitCode != nil {
			result.exitCode = *output.ExitCode
			return result
		}
	}
}

func shellCommand(script string) remote.Command {
	return remote.Command{Args: []string{"sh", "-c", script}}
}

func TestACommandEndsAsItWouldInAShell(t *testing.T) {
	tests := []struct {
		name    string
		command remote.Command
		inputs  []remote.Input
		want    outcome
	}{
		{
			name:    "output and exit code",
			command: shellCommand("echo out; echo err >&2; exit 3"),
			want:    outcome{stdout: "out\n", stderr: "err\n", exitCode: 3},
		},
		{
			name:    "input",
			command: remote.Command{Args: []string{"cat"}},
			inputs:  []remote.Input{{Data: []byte("hello")}, {End: true}},
			want:    outcome{stdout: "hello", inputsTaken: 1},
		},
		{
			name:    "a signal",
			command: remote.Command{Args: []string{"sleep", "60"}},
			inputs:  []remote.Input{{Signal: "SIGNONE"}, {Signal: "SIGTERM"}},
			want:    outcome{exitCode: 128 + 15},
		},
		{
			name:    "no such program",
			command: remote.Command{Args: []string{"no-such-program"}},
			want:    outcome{stderr: "croft: cannot run \"no-such-program\": no such file or directory\n", exitCode: 127},
		},
		{
			name:    "no program",
			command: remote.Command{Args: []string{"/"}},
			want:    outcome{stderr: "croft: cannot run \"/\": permission denied\n", exitCode: 126},
		},
		{
			name: "a terminal has a size, one output, and an end of input",
			command: remote.Command{
				Args:     []string{"sh", "-c", "cat; stty size >&2"},
				Terminal: &remote.Size{Rows: 24, Columns: 80},
			},
			inputs: []remote.Input{{Size: &remote.Size{Rows: 30, Columns: 100}}, {End: true}},
			want:   outcome{stdout: "30 100\r\n"},
		},
		{
			name:    "a child that keeps the output open is not waited for",
			command: shellCommand("exec 3<&0; cat <&3 & echo done"),
			want:    outcome{stdout: "done\n"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			stream := startSession(t, test.command)
			defer close(stream.inputs)
			for _, input := range test.inputs {
				stream.inputs <- input
			}
			assert.Equal(t, test.want, stream.readToExit())
		})
	}
}

func TestACommandWhoseUserHangsUpGetsSIGHUP(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the command would inherit that SIGHUP is ignored, as under nohup")
	}
	stream := startSession(t, remote.Command{Args: []string{"sleep", "60"}})
	close(stream.inputs)
	assert.Equal(t, outcome{exitCode: 128 + 1}, stream.readToExit())
}

func TestAProgramIsFoundOnTheLastPathOfItsEnvironment(t *testing.T) {
	dir := t.TempDir()
	tool := filepath.Join(dir, "tool")
	require.NoError(t, os.WriteFile(tool, nil, 0o700))

	assert.Equal(t, tool, findProgram("tool", []string{"PATH=/none", "PATH=/none:" + dir}))
	assert.NoFileExists(t, findProgram("tool", []string{"PATH=" + dir, "PATH=/none"}))
	assert.NoFileExists(t, findProgram("tool", nil))
	assert.Equal(t, "./tool", findProgram("./tool", nil))
}
