package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
)

func (s modelService) Exec(ctx context.Context, stream *connect.BidiStream[croftv1.ExecRequest, croftv1.ExecResponse]) error {
	// The first message names the machine and the command. The later ones have only input.
	first, err := stream.Receive()
	if err != nil {
		return errors.Trace(err)
	}
	if err := checkCommand(first.GetCommand()); err != nil {
		return err
	}
	if first.GetPool() != "" {
		_, err := s.runOnNewClaim(ctx, first, stream)
		return err
	}

	m, id, err := s.modelAndMachineID(ctx, first)
	if err != nil {
		return err
	}
	return s.connect(ctx, m, id, first, stream)
}

func checkCommand(command *croftv1.ExecCommand) error {
	if len(command.GetArgs()) == 0 && !command.GetLogin() && !command.GetSsh() {
		return apierror.Invalidf("there is no command to run")
	}
	return apierror.Invalid(work.CheckUser(command.GetUser()))
}

// connect joins a user's stream to a machine's agent. It starts a machine that idle-stop has stopped.
func (s *Server) connect(ctx context.Context, m *state.Model, id machine.ID, first *croftv1.ExecRequest, user agentconn.UserStream) error {
	destination, err := m.Destination(ctx, id)
	if err != nil {
		return err
	}
	if err := auth.CheckMayExec(ctx, s.state, m, destination); err != nil {
		return err
	}
	command := first.GetCommand()
	prefersPoolsUser := command.GetLogin() || command.GetSsh()
	account, err := auth.ChooseAccount(ctx, command.GetUser(), destination, prefersPoolsUser)
	if err != nil {
		return err
	}

	// Whichever controller has the agent audits the call. None has that of a machine which must be started first.
	other, err := s.controllerOfAgent(ctx, m, id)
	if err != nil {
		return err
	}
	if other == "" {
		destination.Machine, err = s.beginConnection(ctx, m, id, account)
		if err != nil {
			return err
		}
		other, err = s.controllerOfAgent(ctx, m, id)
		if err != nil {
			return err
		}
	}
	if other != "" {
		return s.forwardExec(ctx, other, first, user)
	}

	order, err := s.newOrder(m, destination, first, account)
	if err != nil {
		return err
	}
	return s.hub.Exec(ctx, agentconn.AgentID{Model: m.UUID(), Machine: id}, order, user)
}

// beginConnection notes a connection, and returns its machine once that is no longer on its way up.
func (s *Server) beginConnection(ctx context.Context, m *state.Model, id machine.ID, account string) (inventory.Machine, error) {
	if err := m.BeginConnection(ctx, id, account); err != nil {
		return inventory.Machine{}, err
	}
	return s.awaitArrival(ctx, m, id)
}

// newOrder returns what the agent is told of a connection. An empty account is the agent's own.
func (s *Server) newOrder(
	m *state.Model, to state.Destination, first *croftv1.ExecRequest, account string,
) (*croftv1.ServeExecResponse, error) {
	command := first.GetCommand()
	command.User = account
	order := &croftv1.ServeExecResponse{Command: command}

	// An older agent would ignore what it does not know, and run the command as root.
	needsSessions := account != "" || command.GetLogin() || command.GetSsh()
	if needsSessions && to.Machine.Agent.Level < inventory.LevelSessions {
		return nil, apierror.Conflictf("the agent of machine %s is not up, or is too old for SSH and for other users; "+
			"upgrade an old one with: croft machine upgrade %[1]s", to.Machine.ID)
	}

	if !to.ClaimEnds.IsZero() {
		order.Notice = fmt.Sprintf("This machine is removed at %s. For more time: croft machine extend %s",
			to.ClaimEnds.UTC().Format(time.RFC3339), cmp.Or(to.Holder.Name, string(to.Machine.ID)))
	}
	if command.GetSsh() {
		return order, s.addHostKey(order, m, to.Machine.ID, first.GetMachine())
	}
	return order, nil
}

func (s agentService) ServeExec(ctx context.Context, stream *agentconn.AgentStream) error {
	return s.hub.ServeExec(ctx, auth.Agent(ctx), stream)
}
