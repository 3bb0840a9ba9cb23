package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// errClaimEnded says that a command was still running when its claim ran out.
var errClaimEnded = apierror.Conflictf("the claim ran out before the command ended")

// runOnNewClaim claims a machine, runs a command on it, and removes it. It returns the machine, if it got one.
func (s *Server) runOnNewClaim(ctx context.Context, first *croftv1.ExecRequest, user agentconn.UserStream) (machine.ID, error) {
	if first.GetMachine() != "" {
		return "", apierror.Invalidf("name either a machine or a pool")
	}
	m, err := s.findModel(ctx, first.GetModel())
	if err != nil {
		return "", err
	}
	length, err := decodeLength(first.GetLifetime())
	if err != nil {
		return "", err
	}

	const noRequestID = ""
	wanted := state.NewClaim{Pool: first.GetPool(), Length: length, ForOneCommand: true, Connected: s.isConnected(m)}
	claim, err := m.Claim(ctx, noRequestID, wanted)
	if err != nil {
		return "", err
	}
	release := sync.OnceFunc(func() { s.abandon(ctx, m, claim) })
	defer release()
	held, err := s.awaitMachine(ctx, m, claim)
	if err != nil {
		return "", err
	}

	runCtx, cancel := context.WithDeadlineCause(ctx, held.Began.Add(held.Length), errClaimEnded)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer cancel()
	renewing.Go(func() { keepRenewing(runCtx, m, held) })

	// Even an admin's command has the pool's user, since it may be one that nobody trusts.
	destination, err := m.Destination(ctx, held.Machine)
	if err != nil {
		return held.Machine, err
	}
	first.Command.User = cmp.Or(first.GetCommand().GetUser(), destination.User)

	onMachine := &croftv1.ExecRequest{Model: first.GetModel(), Machine: string(held.Machine), Command: first.GetCommand()}
	err = s.connect(runCtx, m, held.Machine, onMachine, releasingStream{UserStream: user, release: release})
	if err != nil && errors.Is(context.Cause(runCtx), errClaimEnded) {
		return held.Machine, errClaimEnded
	}
	return held.Machine, err
}

// keepRenewing keeps a claim from ending until ctx does. A renewal that fails is made up for by the next.
func keepRenewing(ctx context.Context, m *state.Model, claim inventory.Claim) {
	ticker := time.NewTicker(claimCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, _ = m.RenewClaim(ctx, claim)
		case <-ctx.Done():
			return
		}
	}
}

// A releasingStream ends a claim before its user gets the exit code. So the user's next claim is within the quota.
type releasingStream struct {
	agentconn.UserStream
	release func()
}

func (s releasingStream) Send(response *croftv1.ExecResponse) error {
	if output := response.GetOutput(); output != nil && output.ExitCode != nil {
		s.release()
	}
	return s.UserStream.Send(response)
}

const (
	// maxCollectedOutput is how much RunCommand returns of a command's standard output, and of its error.
	maxCollectedOutput = 1 << 20

	// exitCodeKilled is what a shell gives for SIGKILL.
	exitCodeKilled = 137
)

func (s modelService) RunCommand(ctx context.Context, r *croftv1.RunCommandRequest) (*croftv1.RunCommandResponse, error) {
	command := &croftv1.ExecCommand{Args: r.GetArgs()}
	if err := checkCommand(command); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	first := &croftv1.ExecRequest{Model: r.GetModel(), Pool: r.GetPool(), Command: command, Lifetime: r.GetTimeout()}
	collector := &outputCollector{stdin: r.GetStdin(), hangUp: ctx.Done()}
	id, err := s.runOnNewClaim(ctx, first, collector)

	response := &collector.response
	response.Machine = string(id)
	if errors.Is(err, errClaimEnded) {
		response.TimedOut = true
		response.ExitCode = exitCodeKilled
		return response, nil
	}
	return response, err
}

// An outputCollector is the user's end of a tunnel for a client that has no stream.
type outputCollector struct {
	stdin        []byte
	hasSentInput bool
	hangUp       <-chan struct{}

	response croftv1.RunCommandResponse
}

func (c *outputCollector) Receive() (*croftv1.ExecRequest, error) {
	if !c.hasSentInput {
		c.hasSentInput = true
		return &croftv1.ExecRequest{Input: &croftv1.ExecInput{Data: c.stdin, End: true}}, nil
	}
	<-c.hangUp
	return nil, context.Canceled
}

func (c *outputCollector) Send(message *croftv1.ExecResponse) error {
	output := message.GetOutput()
	c.response.Stdout = c.collect(c.response.Stdout, output.GetStdout())
	c.response.Stderr = c.collect(c.response.Stderr, output.GetStderr())
	c.response.ExitCode = cmp.Or(output.GetExitCode(), c.response.ExitCode)
	return nil
}

func (c *outputCollector) collect(soFar, more []byte) []byte {
	if room := maxCollectedOutput - len(soFar); len(more) > room {
		c.response.Truncated = true
		more = more[:room]
	}
	return append(soFar, more...)
}
