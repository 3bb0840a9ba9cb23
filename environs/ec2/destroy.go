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

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	for batch := range slices.Chunk(ids, maxBatch) {
		if err := e.terminate(ctx, e.account.Load(), batch); err != nil {
			return err
		}
	}
	return nil
}

// terminate terminates a batch of instances. If EC2 does not know one id of a batch, it terminates
// none of the others. So terminate halves such a batch, until the unknown id is alone.
func (e *environ) terminate(ctx context.Context, a *account, ids []instance.ID) error {
	_, err := a.api.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: text.Strings(ids)})
	if err == nil {
		e.recentStarts.forget(ids)
		return nil
	}

	// An IAM policy may allow this call only on instances with some tag. An unknown id has no tags,
	// so EC2 then refuses it as unauthorized.
	code := errorCode(err)
	mayHaveUnknownID := code == "InvalidInstanceID.NotFound" || code == "UnauthorizedOperation"
	if !mayHaveUnknownID {
		return classify(err)
	}
	if len(ids) == 1 {
		return e.confirmGone(ctx, a, ids[0], err)
	}

	half := len(ids) / 2
	if err := e.terminate(ctx, a, ids[:half]); err != nil {
		return err
	}
	return e.terminate(ctx, a, ids[half:])
}

// confirmGone returns nil if EC2 has refused to terminate an instance only because the instance no
// longer exists. An instance that was started a moment ago may only not be visible yet, so it gets
// an error, and the provisioner tries again.
func (e *environ) confirmGone(ctx context.Context, a *account, id instance.ID, terminateErr error) error {
	live, err := a.fetchInstances(ctx, filter("instance-id", string(id)), filter("instance-state-name", liveStates...))
	if err != nil {
		return err
	}
	if len(live) > 0 {
		return classify(terminateErr)
	}
	if e.recentStarts.contains(id) {
		return errors.Errorf("EC2 does not know instance %s yet, which it has just started", id)
	}
	return nil
}

// propagationDelay is how long EC2 may deny the existence of an instance that it has just started.
const propagationDelay = 5 * time.Minute

// recentStarts remembers the instances that were started within the propagationDelay, and have not
// been terminated since. When EC2 denies such an instance, that does not prove that it is gone.
type recentStarts struct {
	mu        sync.Mutex
	startedAt map[instance.ID]time.Time
}

func (r *recentStarts) add(id instance.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.startedAt == nil {
		r.startedAt = map[instance.ID]time.Time{}
	}
	maps.DeleteFunc(r.startedAt, func(_ instance.ID, started time.Time) bool {
		return time.Since(started) > propagationDelay
	})
	r.startedAt[id] = time.Now()
}

func (r *recentStarts) contains(id instance.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	started, ok := r.startedAt[id]
	return ok && time.Since(started) < propagationDelay
}

func (r *recentStarts) forget(ids []instance.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		delete(r.startedAt, id)
	}
}
