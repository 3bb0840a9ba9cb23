package machiner

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
)

// A testController answers a machiner with a spec that the test changes, and notes its calls.
type testController struct {
	selfChanges     watcher.Feeds[struct{}]
	settingsChanges watcher.Feeds[struct{}]

	mu   sync.Mutex
	spec workSpec

	// kitCalls has the argument withFiles of each call to Kit.
	kitCalls []bool
	stopped  bool
}

func (c *testController) WatchSelf() watcher.Notify     { return c.selfChanges.Watch() }
func (c *testController) WatchSettings() watcher.Notify { return c.settingsChanges.Watch() }

func (c *testController) Self(context.Context) (provision.Self, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spec.Self, nil
}

func (c *testController) Kit(_ context.Context, withFiles bool) (work.Kit, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kitCalls = append(c.kitCalls, withFiles)
	return c.spec.kit, nil
}

func (c *testController) Report(context.Context, inventory.Report) error { return nil }

func (c *testController) SetStopped(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	return nil
}

// edit changes the spec without telling the machiner.
func (c *testController) edit(change func(*workSpec)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.spec)
}

// hasStopped reports whether the machine was marked dead, once the machiner has nothing more to do.
func (c *testController) hasStopped() bool {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stopped
}

// startMachiner starts a machiner on a test machine's host, with that machine's spec.
func startMachiner(t *testing.T, m *testMachine) *testController {
	t.Helper()
	controller := &testController{spec: m.spec}
	machiner, err := New(Config{
		Backend: controller,
		Host:    m.host,
		Stop:    func(ctx context.Context, _ bool, markDead func(context.Context) error) error { return markDead(ctx) },
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, worker.Stop(machiner)) })
	synctest.Wait()
	return controller
}

func TestABusyMachineAsksTheControllerAgainWhenItsWaitSeemsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.host.busy = true
		controller := startMachiner(t, m)

		controller.edit(func(spec *workSpec) {
			spec.Machine.Life = machine.Dying
			spec.Instructions.BusyTimeLeft = time.Hour
		})
		controller.selfChanges.Send()
		time.Sleep(time.Hour)
		assert.False(t, controller.hasStopped(), "the controller still says to wait")

		controller.edit(func(spec *workSpec) { spec.Instructions.BusyTimeLeft = 0 })
		time.Sleep(time.Hour - time.Nanosecond)
		assert.False(t, controller.hasStopped())
		time.Sleep(time.Nanosecond)
		assert.True(t, controller.hasStopped())
	})
}

func TestSecretsStayPutInTeardownAfterTheModelHasLostTheirCredential(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.spec.kit.Masked = []string{"the-secret"}
		m.spec.Instructions.Teardown = "teardown"
		controller := startMachiner(t, m)

		controller.edit(func(spec *workSpec) {
			spec.kit.Masked = nil
			spec.kit.Withheld = "no grant"
			spec.Machine.Life = machine.Dying
		})
		controller.settingsChanges.Send()

		assert.False(t, controller.hasStopped(), "teardown is still running")
		assert.Equal(t, []string{"the-secret"}, m.host.launchesOf(work.Teardown)[0].Secrets)
		assert.Equal(t, []bool{true, false}, controller.kitCalls, "the files are read only once")
	})
}
