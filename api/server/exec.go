package server

import (
	"context"
	"sync"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// maxExecs is how many commands one machine runs at a time.
const maxExecs = 12

// An execCall joins a user's stream to the one that an agent opens for it. Each handler
// sends only on its own stream, and closes its channel when that ends.
type execCall struct {
	command  *croftv1.ExecCommand
	inputs   chan *croftv1.ExecRequest
	outputs  chan *croftv1.ServeExecRequest
	answered bool
}

// execs are the calls under way.
type execs struct {
	mu    sync.Mutex
	last  uint64
	calls map[agentName]map[uint64]*execCall
}

func (e *execs) open(name agentName, call *execCall) (id uint64, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.calls[name]) >= maxExecs {
		return 0, conflictf("machine %s already runs %d commands, which is the most", name.id, maxExecs)
	}
	if e.calls == nil {
		e.calls = map[agentName]map[uint64]*execCall{}
	}
	if e.calls[name] == nil {
		e.calls[name] = map[uint64]*execCall{}
	}
	e.last++
	e.calls[name][e.last] = call
	return e.last, nil
}

func (e *execs) close(name agentName, id uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if delete(e.calls[name], id); len(e.calls[name]) == 0 {
		delete(e.calls, name)
	}
}

// answer hands an agent one of its own calls, once.
func (e *execs) answer(name agentName, id uint64) (*execCall, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := e.calls[name][id]
	if call == nil || call.answered {
		return nil, errors.NotFoundf("exec %d", id)
	}
	call.answered = true
	return call, nil
}

func (s modelService) Exec(ctx context.Context, stream *connect.BidiStream[croftv1.ExecRequest, croftv1.ExecResponse]) error {
	first, err := stream.Receive()
	if err != nil {
		return errors.Trace(err)
	}
	m, ids, err := s.machines(ctx, first.GetModel(), first.GetMachine())
	if err == nil {
		err = s.checkMayExec(ctx, m, ids[0])
	}
	if err != nil {
		return err
	}
	if len(first.GetCommand().GetArgs()) == 0 {
		return invalid(errors.New("there is no command to run"))
	}
	via, err := s.agentsController(ctx, m, ids[0])
	if via != "" {
		return s.forwardExec(ctx, via, first, stream)
	}
	if err != nil {
		return err
	}
	if err := s.config.State.Witness(ctx); err != nil {
		return err
	}
	name := agentName{model: m.UUID(), id: ids[0]}
	call := &execCall{command: first.GetCommand(), inputs: make(chan *croftv1.ExecRequest), outputs: make(chan *croftv1.ServeExecRequest)}
	id, err := s.execs.open(name, call)
	if err != nil {
		return err
	}
	defer s.execs.close(name, id)
	go receive(ctx, stream, call.inputs) // it ends with the request

	heard, err := ring(ctx, &s.agents, name, request{exec: id}, call.outputs)
	for err == nil {
		if heard == nil {
			return conflictf("lost the agent of machine %s before the command ended", name.id)
		}
		output := heard.GetOutput()
		if err := stream.Send(&croftv1.ExecResponse{Output: output}); err != nil || (output != nil && output.ExitCode != nil) {
			return errors.Trace(err)
		}
		select {
		case heard = <-call.outputs:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// checkMayExec keeps all but admins off a machine that is a process of a controller's host.
func (s *Server) checkMayExec(ctx context.Context, m *state.Model, id machine.ID) error {
	host, err := m.Machine(ctx, id)
	if err == nil && id.Host() != "" {
		host, err = m.Machine(ctx, id.Host())
	}
	if err != nil || host.Owner() != machine.CloudOwner || callingToken(ctx).Role == access.Admin {
		return err
	}
	info, err := m.Info(ctx)
	if err != nil {
		return err
	}
	cloud, err := s.config.State.Cloud(ctx, info.Cloud)
	if cloud.Type == inventory.FallbackCloudType {
		return forbiddenf("only an admin may run a command on machine %s, which is a process on the controller's host", id)
	}
	return err
}

func (s agentService) ServeExec(ctx context.Context, stream *connect.BidiStream[croftv1.ServeExecRequest, croftv1.ServeExecResponse]) error {
	first, err := stream.Receive()
	if err != nil {
		return errors.Trace(err)
	}
	caller := callingAgent(ctx)
	call, err := s.execs.answer(agentName{model: caller.Model().UUID(), id: caller.ID()}, first.GetExecId())
	if err != nil {
		return err
	}
	go receive(ctx, stream, call.outputs) // it ends with the request
	for err = stream.Send(&croftv1.ServeExecResponse{Command: call.command}); err == nil; {
		select {
		case heard, ok := <-call.inputs:
			if !ok {
				return nil
			}
			err = stream.Send(&croftv1.ServeExecResponse{Input: heard.GetInput()})
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return errors.Trace(err)
}
