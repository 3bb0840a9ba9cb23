package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

const (
	maxReplyBytes  = 64 << 20
	maxStderrBytes = 64 << 10

	// childOutputWait is how long Croft waits, once the program has ended, for any children of the
	// program to close its output.
	childOutputWait = 500 * time.Millisecond

	errReplyTooLarge = errors.ConstError("the plugin's reply is larger than 64 MiB")
)

// A program is a plugin's executable, with the credential that it runs with.
type program struct {
	path string

	// secrets become variables in the program's environment. Their values are masked in the log,
	// except for those whose keys are in plainKeys.
	secrets   model.Secrets
	plainKeys []string

	logger loggo.Logger
}

// run runs the program with a request as JSON on its input, and returns its output. What the
// program writes to stderr is logged, with the credential and requestSecrets masked.
func (p program) run(ctx context.Context, action verb, request any, requestSecrets ...string) ([]byte, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Canceling the context kills a program whose reply has grown too large.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout := &limitedBuffer{limit: maxReplyBytes, onOverflow: cancel}
	stderr := &limitedBuffer{limit: maxStderrBytes}

	command := p.command(ctx, action)
	command.Stdin = bytes.NewReader(append(input, '\n'))
	command.Stdout = stdout
	command.Stderr = stderr
	if err := command.Start(); err != nil {
		return nil, &environs.Error{NothingCreated: true, Err: errors.Annotate(err, "cannot run the plugin")}
	}
	waitErr := command.Wait()

	stderrLines := p.maskedLines(stderr, requestSecrets)
	p.log(action, stderrLines)

	// ErrWaitDelay means that the program succeeded, and left a child that has its output open.
	succeeded := waitErr == nil || errors.Is(waitErr, exec.ErrWaitDelay)
	switch {
	case stdout.overflowed:
		return nil, errReplyTooLarge
	case succeeded:
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, errors.Trace(ctx.Err())
	default:
		return nil, parseFailure(action, stdout.data, describeExit(waitErr, stderrLines))
	}
}

// command returns the command for one call. When ctx ends, the program is killed together with
// all its children.
func (p program) command(ctx context.Context, action verb) *exec.Cmd {
	command := exec.CommandContext(ctx, p.path, string(action))
	command.Env = p.environment()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error {
		// A negative id signals the whole process group.
		return syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	}
	command.WaitDelay = childOutputWait
	return command
}

// environment returns the controller's environment with the cloud's credential, and without any
// token for Croft's own API.
func (p program) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "CROFT_TOKEN=") })
	for key, value := range p.secrets {
		env = append(env, key+"="+value)
	}
	return env
}

// maskedLines returns the lines that the program wrote to stderr, with all secrets masked.
func (p program) maskedLines(stderr *limitedBuffer, requestSecrets []string) []string {
	output := string(stderr.data)
	if stderr.overflowed {
		// The limit may have cut a secret in two, which the mask would then miss. So the last,
		// incomplete line is dropped.
		endOfWholeLines := strings.LastIndexByte(output, '\n') + 1
		output = output[:endOfWholeLines] + "(the rest is cut)"
	}
	credentialSecrets, _ := p.secrets.Split(p.plainKeys)
	return launch.ScrubLines(output, slices.Concat(requestSecrets, credentialSecrets)...)
}

func (p program) log(action verb, lines []string) {
	level := loggo.INFO
	if action == listVerb {
		// Every sweep makes a list, so its lines would fill the log.
		level = loggo.DEBUG
	}
	for _, line := range lines {
		p.logger.Logf(level, "plugin %s: %s", action, line)
	}
}

// describeExit says how the program has failed, with the last line that it wrote to stderr.
func describeExit(waitErr error, stderrLines []string) string {
	message := fmt.Sprintf("the plugin failed (%v)", waitErr)
	if len(stderrLines) == 0 {
		return message
	}
	return message + ": " + stderrLines[len(stderrLines)-1]
}

// A limitedBuffer keeps the first limit bytes that are written to it, and discards the rest.
type limitedBuffer struct {
	limit int

	// onOverflow, if it is set, is called for each write that does not fit.
	onOverflow func()

	data       []byte
	overflowed bool
}

// Write implements io.Writer. It never fails.
func (b *limitedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.data)
	if len(p) <= room {
		b.data = append(b.data, p...)
		return len(p), nil
	}

	b.data = append(b.data, p[:room]...)
	b.overflowed = true
	if b.onOverflow != nil {
		b.onOverflow()
	}
	return len(p), nil
}
