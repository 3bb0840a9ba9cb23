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
	maxReply = 64 << 20
	maxLog   = 64 << 10

	// linger is how long output is awaited from children that outlive the program.
	linger = 500 * time.Millisecond

	errReplyTooLarge = errors.ConstError("the plugin's reply is larger than 64 MiB")
)

// A program is a plugin with one version of its cloud's config.
type program struct {
	path       string
	header     header
	secrets    model.Secrets
	plainKeys  []string
	zones      []string
	idempotent bool
	logger     loggo.Logger
}

// run calls the program, and returns its reply. Hidden are the secrets in the
// request.
func (p *program) run(ctx context.Context, verb string, request any, hidden ...string) ([]byte, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, errors.Trace(err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &capped{limit: maxReply, overflow: func() { cancel(errReplyTooLarge) }}
	stderr := &capped{limit: maxLog, overflow: func() {}}

	command := exec.CommandContext(ctx, p.path, verb)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(append(input, '\n')), stdout, stderr
	command.Env = p.environment()
	// A call that is given up ends with all its children.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = linger
	if err := command.Start(); err != nil {
		return nil, &environs.Error{NothingCreated: true, Err: errors.Annotate(err, "cannot run the plugin")}
	}
	err = command.Wait()
	secrets, _ := p.secrets.Split(p.plainKeys)
	lastWords := p.log(verb, stderr, append(hidden, secrets...))
	switch {
	case stdout.full:
		return nil, errReplyTooLarge
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, errors.Trace(ctx.Err())
	}
	return nil, parseFailure(verb, stdout.data, strings.TrimSuffix(fmt.Sprintf("the plugin failed (%v): %s", err, lastWords), ": "))
}

func (p *program) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "CROFT_TOKEN=") })
	for key, value := range p.secrets {
		env = append(env, key+"="+value)
	}
	return env
}

// log logs what the program wrote to stderr, and returns its last line.
func (p *program) log(verb string, stderr *capped, secrets []string) (last string) {
	said := string(stderr.data)
	if stderr.full {
		// The cut may have gone through a secret, which a mask would then miss.
		said = said[:strings.LastIndexByte(said, '\n')+1] + "(the rest is cut)"
	}
	// A list runs at every sweep, and would fill the log.
	level := loggo.INFO
	if verb == "list" {
		level = loggo.DEBUG
	}
	for _, line := range launch.ScrubLines(said, secrets...) {
		p.logger.Logf(level, "plugin %s: %s", verb, line)
		last = line
	}
	return last
}

// capped keeps the start of what is written to it.
type capped struct {
	limit    int
	overflow func()
	data     []byte
	full     bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - len(c.data)
	c.data = append(c.data, p[:min(room, len(p))]...)
	if len(p) > room {
		c.full = true
		c.overflow()
	}
	return len(p), nil
}
