package machiner

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// A virtualHost stands in for a machine's processes in virtual time, which real processes cannot
// follow. A script runs until the test ends it, or it gets a signal. A script with the word "deaf"
// ignores SIGTERM, and one with the word "hung" also survives SIGKILL.
type virtualHost struct {
	changes chan struct{}

	mu       sync.Mutex
	busy     bool
	startErr error

	// beforeDrainFile is called in the last moment before the drain file exists.
	beforeDrainFile func()
	hasDrainFile    bool

	progress map[work.Source]work.Progress

	// launches has every start that was tried, and admitted every user that was let in.
	launches map[work.Source][]work.Launch
	admitted []string
}

func (h *virtualHost) WriteFiles(work.Kit) error { return nil }
func (h *virtualHost) Changes() <-chan struct{}  { return h.changes }

func (*virtualHost) SetOwners(work.Kit) error { return nil }

func (h *virtualHost) GrantAccess(user string, _ []work.File) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.admitted = append(h.admitted, user)
	return nil
}

func (h *virtualHost) Start(_ context.Context, launch work.Launch) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.launches[launch.Source] = append(h.launches[launch.Source], launch)
	if h.startErr == nil {
		h.progress[launch.Source] = work.Progress{Begun: time.Now()}
	}
	return h.startErr
}

func (h *virtualHost) Progress(source work.Source) work.Progress {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.progress[source]
}

func (h *virtualHost) AnnounceDrain() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.beforeDrainFile != nil {
		h.beforeDrainFile()
	}
	h.hasDrainFile = true
	return nil
}

func (h *virtualHost) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.busy
}

func (h *virtualHost) Stop(source work.Source) {
	if !h.scriptIs(source, "deaf") && !h.scriptIs(source, "hung") {
		h.end(source, work.Progress{Failure: "was ended by SIGTERM"})
	}
}

func (h *virtualHost) Kill(source work.Source) {
	if !h.scriptIs(source, "hung") {
		h.end(source, work.Progress{Failure: "was ended by SIGKILL"})
	}
}

func (h *virtualHost) scriptIs(source work.Source, word string) bool {
	launches := h.launchesOf(source)
	return len(launches) > 0 && strings.Contains(string(launches[0].Script), word)
}

func (h *virtualHost) launchesOf(source work.Source) []work.Launch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.launches[source]
}

// change changes the host, and announces that.
func (h *virtualHost) change(apply func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	apply()
	select {
	case h.changes <- struct{}{}:
	default:
	}
}

// end ends a running script with an outcome.
func (h *virtualHost) end(source work.Source, outcome work.Progress) {
	if !h.Progress(source).Running() {
		return
	}
	h.change(func() {
		outcome.Begun = h.progress[source].Begun
		outcome.Ended = time.Now()
		h.progress[source] = outcome
	})
}

// A testMachine is a pool's machine with a workload. Each of its methods returns once the workload
// has nothing more to do.
type testMachine struct {
	t        *testing.T
	host     *virtualHost
	spec     workSpec
	workload *workload
	status   workStatus
}

// newTestMachine returns a machine that has not been started, so that its spec can be changed.
func newTestMachine(t *testing.T, recipe work.Recipe) *testMachine {
	m := &testMachine{t: t, host: &virtualHost{
		changes:  make(chan struct{}, 1),
		progress: map[work.Source]work.Progress{},
		launches: map[work.Source][]work.Launch{},
	}}
	m.spec.kit.Recipe = recipe
	m.spec.Machine = inventory.Machine{Life: machine.Alive, Pool: "web"}
	m.spec.Instructions = work.Instructions{
		Scripted:  true,
		RunPolicy: work.RunPolicy{OnExit: work.Restart, SetupTimeout: time.Hour, DrainTimeout: 30 * time.Second},
	}
	return m
}

// start starts a workload. If one is running, it is stopped first, as when the agent restarts.
func (m *testMachine) start() {
	if m.workload != nil {
		require.NoError(m.t, worker.Stop(m.workload))
	}
	workload, err := startWorkload(Config{Host: m.host}, m.spec)
	require.NoError(m.t, err)
	m.t.Cleanup(func() { require.NoError(m.t, worker.Stop(workload)) })
	m.workload = workload
	m.wait(0)
}

// wait lets virtual time pass, and then takes the workload's latest status.
func (m *testMachine) wait(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
	select {
	case m.status = <-m.workload.statuses:
	default:
	}
}

// sendSpec tells the workload of changes to the spec.
func (m *testMachine) sendSpec() {
	m.workload.specs.put(m.spec)
	m.wait(0)
}

func (m *testMachine) remove() {
	m.spec.Machine.Life = machine.Dying
	m.sendSpec()
}

func (m *testMachine) end(source work.Source, outcome work.Progress) {
	m.host.end(source, outcome)
	m.wait(0)
}

func (m *testMachine) setBusy(busy bool) {
	m.host.change(func() { m.host.busy = busy })
	m.wait(0)
}

func (m *testMachine) starts(source work.Source) int {
	return len(m.host.launchesOf(source))
}

func (m *testMachine) isRunning(source work.Source) bool {
	return m.host.Progress(source).Running()
}

var (
	succeeded = work.Progress{}
	failed    = work.Progress{Failure: "exited with 1", LastLines: "oops"}
	rebooted  = work.Progress{Failure: "was cut short", Lost: true}
)
