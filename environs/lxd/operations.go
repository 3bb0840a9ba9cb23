package lxd

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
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
	change.Timeout = cmp.Or(change.Timeout, noTimeout)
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
	containerPath := "/1.0/instances/" + name
	return slices.ContainsFunc(subjectsOf(op), func(subjectURL string) bool {
		subjectPath, _, _ := strings.Cut(subjectURL, "?")
		// The paths of a container's snapshots and backups are below its own.
		return subjectPath == containerPath || strings.HasPrefix(subjectPath, containerPath+"/")
	})
}

// subjectsOf returns the URLs of all that an operation works on. Up to LXD 6.6 they are among its
// resources. In 6.7 the resources have other keys, and a new container is named in the metadata.
// From 6.8 on, only the metadata names anything.
func subjectsOf(op api.Operation) []string {
	var subjects []string
	for _, urls := range op.Resources {
		subjects = append(subjects, urls...)
	}
	for _, key := range []string{"entity_url", "original_entity_url"} {
		if subject, ok := op.Metadata[key].(string); ok {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// sendAndWait makes a change in the cloud's project, and returns once it is made. LXD answers some
// calls at once in one release, and with an operation in a later one. The client's own methods for
// those would return while the operation still runs.
func (c connection) sendAndWait(method, path string, body any) error {
	return c.sendToZoneAndWait("", method, path, body)
}

// sendToZoneAndWait is like sendAndWait. In a cluster, it makes the change on the member that a zone names.
func (c connection) sendToZoneAndWait(zone, method, path string, body any) error {
	inProject := "?project=" + url.QueryEscape(c.server.project)
	target := ""
	if c.isCluster() && zone != "" {
		target = "&target=" + url.QueryEscape(zone)
	}
	response, _, err := c.RawQuery(method, path+inProject+target, body, "")
	if err != nil {
		return err
	}
	if response.Type != api.AsyncResponse {
		return nil
	}

	begun, err := response.MetadataAsOperation()
	if err != nil {
		return errors.Trace(err)
	}
	response, _, err = c.RawQuery(http.MethodGet, "/1.0/operations/"+url.PathEscape(begun.ID)+"/wait"+inProject, nil, "")
	if err != nil {
		return err
	}
	ended, err := response.MetadataAsOperation()
	if err != nil {
		return errors.Trace(err)
	}
	if ended.StatusCode != api.Success {
		return errors.New(cmp.Or(ended.Err, "LXD's operation did not succeed"))
	}
	return nil
}
