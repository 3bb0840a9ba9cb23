package commands

// A model cannot be emptied while one of its stacks has resources. So croft model remove and
// croft down --destroy first find such stacks, and destroy their resources.

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// A stackInModel is a stack, together with the model that it belongs to.
type stackInModel struct {
	model *croftv1.Model
	stack *croftv1.Stack
}

// findStacksToDestroy returns the stacks of the models that have resources. If anything would keep
// a model from being emptied, it fails and names every such obstacle, so that nothing is destroyed
// in vain. Unless mayDestroy is set, having resources is itself an obstacle.
func (s *session) findStacksToDestroy(
	ctx context.Context,
	models []*croftv1.Model,
	mayDestroy bool,
) ([]stackInModel, error) {
	var toDestroy []stackInModel
	var obstacles []string
	for _, model := range models {
		response, err := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: model.GetUuid()})
		if err != nil {
			return nil, err
		}
		stacks := response.GetStacks()

		// What a restored model has may still be in use by the controller that was backed up.
		if model.GetRestored() {
			status, err := s.getStatus(ctx, model.GetUuid())
			if err != nil {
				return nil, err
			}
			if len(status.GetMachines()) > 0 || len(stacks) > 0 {
				obstacles = append(obstacles, inventory.RestoredRefusal(model.GetName()))
			}
			continue
		}

		for _, listed := range stacks {
			// Such a stack is the instance of a machine, and is harvested as any instance is.
			if listed.Machine != nil {
				continue
			}
			if obstacle := stackObstacle(listed, model.GetName(), mayDestroy); obstacle != "" {
				line := fmt.Sprintf("stack %s of model %s %s", listed.GetName(), model.GetName(), obstacle)
				obstacles = append(obstacles, line)
			} else if listed.GetResourceCount() > 0 || readsOthers(listed) {
				toDestroy = append(toDestroy, stackInModel{model: model, stack: listed})
			}
		}
	}

	if len(obstacles) > 0 {
		return nil, errors.New(strings.Join(obstacles, "\n"))
	}
	return toDestroy, nil
}

// readsOthers reports whether a stack must be destroyed before those whose outputs it takes, though it may have only outputs itself.
func readsOthers(listed *croftv1.Stack) bool {
	return len(listed.GetVarsFrom()) > 0 && stack.Status(listed.GetStatus()) == stack.Applied
}

// stackObstacle says why a stack keeps its model from being emptied, and what to do about it. The
// text follows the stack's name in a sentence. It is "" if the stack is no obstacle.
func stackObstacle(listed *croftv1.Stack, model string, mayDestroy bool) string {
	stackArgs := listed.GetName() + " -m " + model
	switch {
	case stack.Status(listed.GetStatus()) == stack.Locked:
		return fmt.Sprintf("waits for the state of job %s, which is lost; give that up with: croft stack unlock %s",
			listed.GetJob(), stackArgs)
	case listed.GetJob() != "":
		return fmt.Sprintf("is busy with job %s; end it with: croft job cancel %[1]s", listed.GetJob())
	case len(listed.GetUnrecorded()) > 0:
		unrecorded := text.Count(len(listed.GetUnrecorded()), "unrecorded resource")
		return fmt.Sprintf("has %s, which no destroy removes; see: croft stack show %s", unrecorded, stackArgs)
	case listed.GetResourceCount() > 0 && listed.GetProtect():
		return fmt.Sprintf("is protected; an admin ends that with: croft stack set %s --protect=false", stackArgs)
	case listed.GetResourceCount() > 0 && listed.GetApprovals() > 0:
		return fmt.Sprintf("needs approvals; first run: croft stack destroy %s", stackArgs)
	case listed.GetResourceCount() > 0 && !mayDestroy:
		resources := text.Count(int(listed.GetResourceCount()), "resource")
		return fmt.Sprintf("has %s; to destroy those too, add --destroy-stacks", resources)
	default:
		return ""
	}
}

// destroyStacks destroys the resources of stacks, one stack after the other.
func (s *session) destroyStacks(ctx context.Context, stacks []stackInModel) error {
	for _, next := range inOrderOfDestroy(stacks) {
		if err := s.removePoolsReading(ctx, next); err != nil {
			return err
		}
		if err := s.destroyStack(ctx, next); err != nil {
			return errors.Annotatef(err, "cannot destroy stack %s of model %s", next.stack.GetName(), next.model.GetName())
		}
	}
	return nil
}

// inOrderOfDestroy puts each stack after those that read it. Otherwise the newest goes first, since it may build on an older one.
func inOrderOfDestroy(stacks []stackInModel) []stackInModel {
	slices.SortStableFunc(stacks, func(a, b stackInModel) int {
		return b.stack.GetCreated().AsTime().Compare(a.stack.GetCreated().AsTime())
	})

	var ordered []stackInModel
	var visit func(stackInModel)
	visit = func(source stackInModel) {
		if slices.Contains(ordered, source) {
			return
		}
		for _, other := range stacks {
			sources := graphOf([]*croftv1.Stack{other.stack})[other.stack.GetName()]
			if other.model == source.model && slices.Contains(sources, source.stack.GetName()) {
				visit(other)
			}
		}
		ordered = append(ordered, source)
	}
	for _, next := range stacks {
		visit(next)
	}
	return ordered
}

// removePoolsReading removes the pools that take a stack's outputs, and waits until their machines are gone.
// They would go with the model in any case.
func (s *session) removePoolsReading(ctx context.Context, source stackInModel) error {
	pools := source.stack.GetReadByPools()
	if len(pools) == 0 {
		return nil
	}
	for _, pool := range pools {
		_, err := s.client.RemovePool(ctx, &croftv1.RemovePoolRequest{Model: source.model.GetUuid(), Pool: pool})
		if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
			return errors.Annotatef(err, "cannot remove pool %s, which reads stack %s", pool, source.stack.GetName())
		}
	}
	_, err := s.waitFor(ctx, source.model.GetUuid(), follow.Pruned())
	return err
}

func (s *session) destroyStack(ctx context.Context, target stackInModel) error {
	queued, err := s.client.ApplyStack(ctx, &croftv1.ApplyStackRequest{
		RequestId: rand.Text(),
		Model:     target.model.GetUuid(),
		Stack:     target.stack.GetName(),
		Options:   &croftv1.PlanOptions{Destroy: true},
	})
	if err != nil {
		return err
	}
	s.notef("Destroying stack %s of model %s, in job %s.", target.stack.GetName(), target.model.GetName(), queued.GetJob())

	ended, err := s.awaitJob(ctx, queued.GetJob())
	if err != nil {
		return err
	}
	return follow.JobError(ended)
}
