package cluster

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
)

// Harness is a cluster in a test, seen by the user of one model. This file has what that user does,
// harness_status.go what the user sees, and harness_waits.go how a test waits. Each method fails the
// test on any error.
type Harness struct {
	*Cluster
	Cloud *simcloud.Cloud

	// UUID is the model's.
	UUID model.UUID

	// Log has all that the workers have logged.
	Log *loggo.TestWriter

	t *testing.T
}

// Run runs a test in virtual time, on a new cluster and cloud. The test fails if any goroutine is left
// at its end.
func Run(t *testing.T, cloud simcloud.Config, test func(*testing.T, *Harness)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(t, NewHarness(t, simcloud.New(cloud), true))
	})
}

// NewHarness starts a cluster inside a synctest bubble. Only one cluster on a cloud can have agents.
func NewHarness(t *testing.T, cloud *simcloud.Cloud, withAgents bool) *Harness {
	t.Helper()
	logWriter := &loggo.TestWriter{}
	logs := loggo.NewContext(loggo.INFO)
	require.NoError(t, logs.AddWriter("test", logWriter))

	started, err := New(Config{Dir: memoryDir(t), Cloud: cloud, Agents: withAgents, Logs: logs})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, started.Close(), "cannot stop the cluster") })

	defaultModel, err := started.Controller().State.FindModel(t.Context(), model.DefaultName)
	require.NoError(t, err)

	h := &Harness{Cluster: started, Cloud: cloud, UUID: defaultModel.UUID, Log: logWriter, t: t}
	h.Set("default-container-type=" + simcloud.Type)
	return h
}

// memoryDir returns a temporary directory that is in memory, where the host has such a place. Commits
// are quicker there, and virtual time has no power cuts.
func memoryDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "croft-test-") //nolint:usetesting // t.TempDir is on a disk.
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Must fails the test on an error.
func (h *Harness) Must(err error) {
	h.t.Helper()
	require.NoError(h.t, err)
}

// State returns the database of the controller's latest run.
func (h *Harness) State() *state.State {
	return h.Controller().State
}

// Model returns the model's part of the database.
func (h *Harness) Model() *state.Model {
	return h.State().Model(h.UUID)
}

// AddModel adds a model on the same cloud, and returns a harness for it.
func (h *Harness) AddModel(name string) *Harness {
	h.t.Helper()
	added, err := h.State().AddModel(h.t.Context(), "", name, model.LocalCloud, nil)
	h.Must(err)
	h.Must(h.startModelWorkers())

	other := *h
	other.UUID = added
	return &other
}

// Restart crashes the controller, and starts it again after a while.
func (h *Harness) Restart(away time.Duration) {
	h.t.Helper()
	h.Must(h.Stop())
	time.Sleep(away)
	h.Must(h.Start())
}

// StopAgent kills an instance's agent, and returns once the controller has noticed.
func (h *Harness) StopAgent(id instance.ID) {
	h.Cluster.StopAgent(id)
	synctest.Wait()
}

// Set sets model config from KEY=VALUE pairs, and returns once the workers have taken it in.
func (h *Harness) Set(pairs ...string) {
	h.t.Helper()
	typed := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		typed[key] = value
	}
	values, err := config.ParseValues(typed)
	h.Must(err)
	h.Must(h.Model().Configure(h.t.Context(), values, nil))
	synctest.Wait()
}

// Add adds machines. The placement and the constraints are written as on the command line.
func (h *Harness) Add(count int, placement string, wanted ...string) []machine.ID {
	h.t.Helper()
	parsedPlacement, err := machine.ParsePlacement(placement)
	h.Must(err)
	parsedConstraints, err := constraints.Parse(strings.Join(wanted, " "))
	h.Must(err)

	ids, err := h.Model().AddMachines(h.t.Context(), "", state.NewMachines{
		Count:     count,
		Placement: parsedPlacement,
		Spec:      machine.Spec{Constraints: parsedConstraints},
	})
	h.Must(err)
	return ids
}

// Apply applies the text of a fleet file to the default model, and agrees to all that it removes.
func (h *Harness) Apply(file string) {
	h.t.Helper()
	declared, err := fleet.Parse("fleet.yaml", []byte(file), nil)
	h.Must(err)
	declared.Model = model.DefaultName
	_, err = h.State().Apply(h.t.Context(), declared, state.ApplyOptions{Destroy: true})
	h.Must(err)
}

// Remove begins the removal of machines.
func (h *Harness) Remove(options state.RemoveOptions, ids ...machine.ID) {
	h.t.Helper()
	_, err := h.Model().RemoveMachines(h.t.Context(), ids, options)
	h.Must(err)
}

// Retry retries machines or, with no ids, all that have failed.
func (h *Harness) Retry(ids ...machine.ID) {
	h.t.Helper()
	_, err := h.Model().RetryMachines(h.t.Context(), ids, state.RetryOptions{})
	h.Must(err)
}
