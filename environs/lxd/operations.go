package lxd

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"
)

// LXD makes each change to a container in an operation, which runs in the background. An operation
// goes on even if the call that began it has been canceled.

const operationPollInterval = 50 * time.Millisecond

// changeState starts, stops or unfreezes a container, and waits for as long as that takes.
func (c connection) changeState(ctx context.Context, name string, change api.InstanceStatePut) error {
	const noTimeout = -1
	change.Timeout = noTimeout
	operation, err := c.UpdateInstanceState(name, change, "")
	if err != nil {
		return classify(err)
	}
	return classify(operation.WaitContext(ctx))
}

// getWhenIdle returns a container once no operation is changing it. Such an operation may have
// been left running by a call that was cut short. For a missing container, isNotFound holds.
func (c connection) getWhenIdle(ctx context.Context, name string) (*api.Instance, error) {
	if err := c.awaitIdle(ctx, name); err != nil {
		return nil, err
	}
	container, _, err := c.GetInstance(name)
	if err != nil {
		return nil, classify(err)
	}
	return container, nil
}

func (c connection) awaitIdle(ctx context.Context, name string) error {
	for {
		if err := ctx.Err(); err != nil {
			return errors.Trace(err)
		}
		operations, err := c.GetOperations()
		if err != nil {
			return classify(err)
		}
		isBusy := slices.ContainsFunc(operations, func(op api.Operation) bool { return isChanging(op, name) })
		if !isBusy {
			return nil
		}
		time.Sleep(operationPollInterval)
	}
}

// isChanging reports whether an operation is still at work on the container with a name. Only
// tasks count: an operation of another class, such as a user's shell, may never end.
func isChanging(op api.Operation, name string) bool {
	if op.Class != api.OperationClassTask || op.StatusCode.IsFinal() {
		return false
	}
	for _, instanceURL := range op.Resources["instances"] {
		instancePath, _, _ := strings.Cut(instanceURL, "?")
		if path.Base(instancePath) == name {
			return true
		}
	}
	return false
}
