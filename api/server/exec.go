package server

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
)

func (s modelService) Exec(ctx context.Context, stream *agentconn.UserStream) error {
	// The first message names the machine and the command. The later ones have only input.
	first, err := stream.Receive()
	if err != nil {
		return errors.Trace(err)
	}
	m, id, err := s.findMachine(ctx, first)
	if err != nil {
		return err
	}
	if err := auth.CheckMayExec(ctx, s.state, m, id); err != nil {
		return err
	}
	if len(first.GetCommand().GetArgs()) == 0 {
		return apierror.Invalidf("there is no command to run")
	}

	other, err := s.controllerOfAgent(ctx, m, id)
	if err != nil {
		return err
	}
	if other != "" {
		return s.forwardExec(ctx, other, first, stream)
	}

	// A command changes nothing in the database, so its audit entry must be written here.
	if err := s.state.AuditRead(ctx); err != nil {
		return err
	}
	return s.hub.Exec(ctx, agentconn.AgentID{Model: m.UUID(), Machine: id}, first.GetCommand(), stream)
}

func (s agentService) ServeExec(ctx context.Context, stream *agentconn.AgentStream) error {
	return s.hub.ServeExec(ctx, auth.Agent(ctx), stream)
}
