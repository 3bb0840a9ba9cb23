package agentmonitor_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/agentmonitor"
)

// A watchedBackend counts the records that a monitor reads, and lets the test send its shared pages.
type watchedBackend struct {
	*state.Model
	shared chan provision.Page
	read   atomic.Int64
}

func (b *watchedBackend) FollowLoad() (<-chan provision.Page, func()) {
	return b.shared, func() {}
}

func (b *watchedBackend) MachinePage(ctx context.Context, after machine.ID) (provision.Page, error) {
	page, err := b.Model.MachinePage(ctx, after)
	b.read.Add(int64(len(page.Machines)))
	return page, err
}

func (b *watchedBackend) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	b.read.Add(int64(len(ids)))
	return b.Model.Machines(ctx, ids)
}

// A loadFixture is a model with two pages of machines. Its only worker is a monitor.
type loadFixture struct {
	*cluster.Harness
	backend *watchedBackend
}

func newLoadFixture(t *testing.T, h *cluster.Harness) *loadFixture {
	uuid, err := h.State().AddModel(t.Context(), "", "other", model.LocalCloud, nil)
	require.NoError(t, err)
	other := *h
	other.UUID = uuid
	backend := &watchedBackend{Model: other.Model(), shared: make(chan provision.Page)}
	other.Add(501, "")
	return &loadFixture{Harness: &other, backend: backend}
}

func (f *loadFixture) startMonitor(t *testing.T) {
	monitor, err := agentmonitor.New(agentmonitor.Config{Backend: f.backend, Presence: f.Controller().Presence.Model(f.UUID)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, worker.Stop(monitor)) })
	synctest.Wait()
}

// startInstance records an instance whose agent never joins.
func (f *loadFixture) startInstance(t *testing.T, id machine.ID) {
	token := instance.NewToken()
	_, err := f.Model().Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{
		provision.Begin{Machine: id, Attempt: inventory.Attempt{Token: token}},
		provision.Record{Machine: id, Token: token, Instance: instance.Instance{ID: instance.ID("i-" + id)}},
	})
	require.NoError(t, err)
	synctest.Wait()
}

func (f *loadFixture) readPages(t *testing.T) []provision.Page {
	first, err := f.Model().MachinePage(t.Context(), "")
	require.NoError(t, err)
	last, err := f.Model().MachinePage(t.Context(), first.Through)
	require.NoError(t, err)
	return []provision.Page{first, last}
}

func TestTheMonitorReadsOnlyThePagesThatAreNotShared(t *testing.T) {
	cases := map[string]struct {
		shared []int
		read   int64
	}{
		"all are shared":           {shared: []int{0, 1}, read: 0},
		"the first is missed":      {shared: []int{1}, read: 500},
		"the provisioner stops":    {shared: []int{0}, read: 1},
		"the provisioner restarts": {shared: []int{0, 0, 1}, read: 0},
		"no provisioner runs":      {read: 501},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				f := newLoadFixture(t, h)
				firstAndLast := []machine.ID{"0", "99"}
				for _, id := range firstAndLast {
					f.startInstance(t, id)
				}
				f.startMonitor(t)
				pages := f.readPages(t)
				for _, number := range c.shared {
					f.backend.shared <- pages[number]
				}
				f.Pass(10 * time.Second)
				assert.Equal(t, c.read, f.backend.read.Load())

				f.Set("agent-start-timeout=1m")
				f.Pass(time.Minute)
				for _, id := range firstAndLast {
					assert.Equal(t, machine.AgentFailed, f.Machine(id).Agent.Status)
				}
			})
		})
	}
}

func TestAnOldPageDoesNotUndoANewerRead(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		f := newLoadFixture(t, h)
		f.startMonitor(t)
		pages := f.readPages(t)
		f.Set("agent-start-timeout=1m")
		f.startInstance(t, "0")

		// By this record the agent would have an hour more.
		stale := *f.Machine("0")
		stale.Instance.Since = time.Now().Add(time.Hour)
		pages[0].Machines[0] = stale
		f.backend.shared <- pages[0]

		f.Pass(2 * time.Minute)
		assert.Equal(t, machine.AgentFailed, f.Machine("0").Agent.Status)
	})
}
