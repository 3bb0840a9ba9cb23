package server

import (
	"context"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// This file reads the fields that many requests share.

// defaultListLimit is how many of its latest entries a list has, if the request does not say.
const defaultListLimit = 100

// findModel returns the backend of the model with a name or UUID.
func (s *Server) findModel(ctx context.Context, name string) (*state.Model, error) {
	found, err := s.state.FindModel(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.state.Model(found.UUID), nil
}

// A machineRequest is any request that names one machine.
type machineRequest interface {
	GetModel() string
	GetMachine() string
}

// modelAndMachineID returns the model that a request names, and the id of its machine. The machine
// need not exist, but a member gets only one that it has claimed.
func (s *Server) modelAndMachineID(ctx context.Context, r machineRequest) (*state.Model, machine.ID, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, "", err
	}
	ids, err := m.ResolveMachines(ctx, r.GetMachine())
	if err != nil {
		return nil, "", err
	}
	return m, ids[0], nil
}

// findMachine is modelAndMachineID for a machine that must exist.
func (s *Server) findMachine(ctx context.Context, r machineRequest) (*state.Model, machine.ID, error) {
	m, id, err := s.modelAndMachineID(ctx, r)
	if err != nil {
		return nil, "", err
	}
	if _, err := m.Machine(ctx, id); err != nil {
		return nil, "", err
	}
	return m, id, nil
}

// A machinesRequest is any request that names several machines.
type machinesRequest interface {
	GetModel() string
	GetMachines() []string
}

// modelAndMachineIDs is modelAndMachineID for several machines.
func (s *Server) modelAndMachineIDs(ctx context.Context, r machinesRequest) (*state.Model, []machine.ID, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, nil, err
	}
	ids, err := m.ResolveMachines(ctx, r.GetMachines()...)
	if err != nil {
		return nil, nil, err
	}
	return m, ids, nil
}

// A stackRequest is any request that names a stack.
type stackRequest interface {
	GetModel() string
	GetStack() string
}

// namedStack returns the backend of the stack that a request names. The stack need not exist.
func (s *Server) namedStack(ctx context.Context, r stackRequest) (*state.Stack, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return m.Stack(r.GetStack()), nil
}

// requestID returns the id by which state knows a repeat of a request, and gives the first result.
func requestID(r interface{ GetRequestId() string }) state.RequestID {
	return state.RequestID(r.GetRequestId())
}

func parseJobID(id string) (job.ID, error) {
	parsed, err := job.ParseID(id)
	return parsed, apierror.Invalid(err)
}

// parseLimit reads how many of its latest entries a list is to have. Zero asks for the default.
func parseLimit(requested int32, maximum int) (int, error) {
	limit := int(requested)
	if limit == 0 {
		limit = defaultListLimit
	}
	if limit < 0 || limit > maximum {
		return 0, apierror.Invalidf("the limit of this list is from 1 to %d", maximum)
	}
	return limit, nil
}
