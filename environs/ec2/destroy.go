package ec2

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// settling is how long EC2 may deny an instance that it has just started.
const settling = 5 * time.Minute

// newborns are the instances that were started lately, and not yet destroyed.
type newborns struct {
	mu    sync.Mutex
	since map[string]time.Time
}

func (n *newborns) add(id instance.ID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.since == nil {
		n.since = map[string]time.Time{}
	}
	maps.DeleteFunc(n.since, func(_ string, born time.Time) bool { return time.Since(born) > settling })
	n.since[string(id)] = time.Now()
}

func (n *newborns) has(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return time.Since(n.since[id]) < settling
}

func (n *newborns) drop(ids []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range ids {
		delete(n.since, id)
	}
}

func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	for batch := range slices.Chunk(text.Strings(ids), maxBatch) {
		if err := e.terminate(ctx, e.account.Load(), batch); err != nil {
			return err
		}
	}
	return nil
}

// terminate halves a batch that has an id which EC2 has forgotten, since it then
// terminates none of the others. Under a policy that asks for a tag, such an id is
// refused as unauthorized.
func (e *environ) terminate(ctx context.Context, a *account, ids []string) error {
	_, refusal := a.api.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	switch code := codeOf(refusal); {
	case refusal == nil:
		e.newborns.drop(ids)
		return nil
	case code != "InvalidInstanceID.NotFound" && code != "UnauthorizedOperation":
		return classify(refusal)
	case len(ids) > 1:
		if err := e.terminate(ctx, a, ids[:len(ids)/2]); err != nil {
			return err
		}
		return e.terminate(ctx, a, ids[len(ids)/2:])
	}
	switch live, err := a.describe(ctx, filter("instance-id", ids[0]), filter("instance-state-name", liveStates...)); {
	case err != nil:
		return err
	case len(live) > 0:
		return classify(refusal)
	case e.newborns.has(ids[0]):
		return errors.Errorf("EC2 does not know instance %s yet, which it has just started", ids[0])
	}
	return nil
}
