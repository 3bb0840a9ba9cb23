package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// An occupant is a stack whose resources keep its model from being emptied.
type occupant struct {
	model *croftv1.Model
	stack *croftv1.Stack
}

// occupants lists the stacks of some models that have resources. It names all that
// would keep the models from being emptied, before anything is destroyed.
func (s *session) occupants(ctx context.Context, mayDestroy bool, models ...*croftv1.Model) (found []occupant, err error) {
	var blockers []string
	for _, m := range models {
		response, err := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: m.GetUuid()})
		if err != nil {
			return nil, err
		}
		if m.GetRestored() {
			status, err := s.status(ctx, m.GetUuid())
			if err != nil {
				return nil, err
			}
			if len(status.GetMachines())+len(response.GetStacks()) > 0 {
				blockers = append(blockers, inventory.RestoredRefusal(m.GetName()))
			}
			continue
		}
		for _, st := range response.GetStacks() {
			if st.Machine != nil {
				continue // it is an instance, and is harvested as any other
			}
			if why := blocker(st, m.GetName(), mayDestroy); why != "" {
				blockers = append(blockers, fmt.Sprintf("stack %s of model %s %s", st.GetName(), m.GetName(), why))
			} else if st.GetResourceCount() > 0 {
				found = append(found, occupant{model: m, stack: st})
			}
		}
	}
	if len(blockers) > 0 {
		return nil, errors.New(strings.Join(blockers, "\n"))
	}
	return found, nil
}

func blocker(st *croftv1.Stack, model string, mayDestroy bool) string {
	named := st.GetName() + " -m " + model
	switch {
	case stack.Status(st.GetStatus()) == stack.Locked:
		return fmt.Sprintf("waits for the state of job %s, which is lost; give that up with: croft stack unlock %s", st.GetJob(), named)
	case st.GetJob() != "":
		return fmt.Sprintf("is busy with job %s; end it with: croft job cancel %[1]s", st.GetJob())
	case len(st.GetUnrecorded()) > 0:
		return fmt.Sprintf("has %s, which no destroy removes; see: croft stack show %s", text.Count(len(st.GetUnrecorded()), "unrecorded resource"), named)
	case st.GetResourceCount() > 0 && !mayDestroy:
		return fmt.Sprintf("has %s; to destroy those too, add --destroy-stacks", text.Count(int(st.GetResourceCount()), "resource"))
	}
	return ""
}

// andStacks ends what a question says would be destroyed.
func andStacks(occupants []occupant) string {
	if len(occupants) == 0 {
		return ""
	}
	return ", after destroying the resources of stack " + text.Join(each(occupants, func(o occupant) string { return o.stack.GetName() }))
}

// destroyStacks destroys the newest stack first, since it may build on an older one.
func (s *session) destroyStacks(ctx context.Context, occupants []occupant) error {
	slices.SortStableFunc(occupants, func(a, b occupant) int { return b.stack.GetCreated().AsTime().Compare(a.stack.GetCreated().AsTime()) })
	for _, o := range occupants {
		if err := s.destroyStack(ctx, o); err != nil {
			return errors.Annotatef(err, "cannot destroy stack %s of model %s", o.stack.GetName(), o.model.GetName())
		}
	}
	return nil
}

func (s *session) destroyStack(ctx context.Context, o occupant) error {
	queued, err := s.client.ApplyStack(ctx, &croftv1.ApplyStackRequest{
		RequestId: rand.Text(), Model: o.model.GetUuid(), Stack: o.stack.GetName(), Options: &croftv1.PlanOptions{Destroy: true},
	})
	if err != nil {
		return err
	}
	s.notef("Destroying stack %s of model %s, in job %s.", o.stack.GetName(), o.model.GetName(), queued.GetJob())
	j, err := s.awaitJob(ctx, queued.GetJob())
	if err != nil {
		return err
	}
	return follow.Outcome(j)
}
