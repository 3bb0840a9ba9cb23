package containers_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/containers"
	"github.com/croftworks/croft/worker/internal/loop"
)

// A controller answers each reading of the machine with the next list of container types.
type controller struct {
	feeds watcher.Feeds[struct{}]
	types chan []machine.ContainerType
}

func (c *controller) WatchSelf() watcher.Notify { return c.feeds.Watch() }

func (c *controller) Self(context.Context) (provision.Self, error) {
	return provision.Self{ContainerTypes: <-c.types}, nil
}

func TestAProvisionerIsStartedOnceWhenItsTypeIsFirstAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &controller{types: make(chan []machine.ContainerType)}
		manager, err := containers.NewManager(containers.Config{
			Backend:        backend,
			NewProvisioner: func(machine.ContainerType) (worker.Worker, error) { return loop.NewIdle(), nil },
			Logger:         loggo.NewContext(loggo.ERROR).GetLogger("test"),
		})
		require.NoError(t, err)
		defer func() { assert.NoError(t, worker.Stop(manager)) }()

		backend.types <- nil
		time.Sleep(time.Second)
		assert.Empty(t, manager.Describe().Workers)

		for range 2 {
			backend.feeds.Send()
			backend.types <- []machine.ContainerType{"oci"}
			time.Sleep(time.Second)
			assert.Equal(t, []report.Worker{{Name: "oci-provisioner", State: "started"}}, manager.Describe().Workers)
		}
	})
}
