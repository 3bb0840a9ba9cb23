package relay

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
)

type execStream = connect.BidiStream[croftv1.ExecRequest, croftv1.ExecResponse]

// commandServedBy returns a command whose other end is a function on a loopback server.
func commandServedBy(t *testing.T, handle func(context.Context, *execStream) error) Command {
	server := httptest.NewUnstartedServer(connect.NewBidiStreamHandler(croftv1.ModelServiceExecProcedure, handle))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	client := croftv1.NewModelServiceClient(server.Client(), server.URL)
	return Command{Client: client, Model: "ci", Machine: "3", Args: []string{"cat"}}
}

func send(stream *execStream, output *croftv1.ExecOutput) {
	_ = stream.Send(&croftv1.ExecResponse{Output: output})
}

// cat describes its request on standard error, copies its input to its output, and exits with 7.
func cat(_ context.Context, stream *execStream) error {
	start, err := stream.Receive()
	if err != nil {
		return err
	}
	command := start.GetCommand()
	description := fmt.Sprintf("%s %s %v", start.GetModel(), start.GetMachine(), command.GetArgs())
	if size := command.GetTerminal(); size != nil {
		description += fmt.Sprintf(" %s %dx%d", command.GetTerm(), size.GetColumns(), size.GetRows())
	}
	send(stream, &croftv1.ExecOutput{Stderr: []byte(description)})

	for {
		request, err := stream.Receive()
		if err != nil {
			return err
		}
		if data := request.GetInput().GetData(); len(data) > 0 {
			send(stream, &croftv1.ExecOutput{Stdout: data, Taken: true})
		}
		if request.GetInput().GetEnd() {
			send(stream, &croftv1.ExecOutput{ExitCode: new(int32(7))})
			return nil
		}
	}
}

func TestCommandGetsAllItsInputAndGivesItsOutputAndExitCode(t *testing.T) {
	input := strings.Repeat("0123456789", chunkSize/4)
	var stdout, stderr strings.Builder

	code, err := commandServedBy(t, cat).Run(t.Context(), strings.NewReader(input), &stdout, &stderr)

	require.NoError(t, err)
	assert.Equal(t, 7, code)
	assert.True(t, stdout.String() == input, "the output differs from the input")
	assert.Equal(t, "ci 3 [cat]", stderr.String())
}

func TestTerminalHasDefaultsIfTheInputIsNone(t *testing.T) {
	t.Setenv("TERM", "")
	stdin, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer func() { _ = stdin.Close() }()
	var screen strings.Builder

	_, err = commandServedBy(t, cat).RunOnTerminal(t.Context(), stdin, &screen)

	require.NoError(t, err)
	assert.Equal(t, "ci 3 [cat] xterm 80x24", screen.String())
}

func TestInputThatIsNotOpenForReadingIsEmpty(t *testing.T) {
	code, err := commandServedBy(t, cat).Run(t.Context(), iotest.ErrReader(syscall.EBADF), io.Discard, io.Discard)

	require.NoError(t, err)
	assert.Equal(t, 7, code)
}

func TestInputThatFailsEndsTheCall(t *testing.T) {
	stdin := iotest.ErrReader(errors.New("broken"))

	_, err := commandServedBy(t, cat).Run(t.Context(), stdin, io.Discard, io.Discard)

	assert.EqualError(t, err, "cannot read the input: broken")
}

// cancelingReader is an empty input that cancels a context when it is read.
type cancelingReader struct{ cancel context.CancelFunc }

func (r cancelingReader) Read([]byte) (int, error) {
	r.cancel()
	return 0, io.EOF
}

func TestCommandThatHasStartedOutlastsItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	code, err := commandServedBy(t, cat).Run(ctx, cancelingReader{cancel: cancel}, io.Discard, io.Discard)

	require.NoError(t, err)
	assert.Equal(t, 7, code)
}

func TestCommandThatHasNotStartedEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	neverStart := func(serverCtx context.Context, _ *execStream) error {
		cancel()
		<-serverCtx.Done()
		return nil
	}

	_, err := commandServedBy(t, neverStart).Run(ctx, strings.NewReader(""), io.Discard, io.Discard)

	assert.ErrorIs(t, err, context.Canceled)
}

func TestResizeIsSentAsASizeAndOtherSignalsByName(t *testing.T) {
	size := &croftv1.TerminalSize{Rows: 30, Columns: 100}
	withTerminal := newInputSender(nil, func() *croftv1.TerminalSize { return size })
	withoutTerminal := newInputSender(nil, nil)

	assert.Equal(t, &croftv1.ExecInput{Signal: "SIGINT"}, withTerminal.inputForSignal(syscall.SIGINT))
	assert.Equal(t, &croftv1.ExecInput{Size: size}, withTerminal.inputForSignal(syscall.SIGWINCH))
	assert.Equal(t, &croftv1.ExecInput{}, withoutTerminal.inputForSignal(syscall.SIGWINCH))
}
