package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/state"
)

// benchModel is the name of a simulated controller's one model, and of its cloud.
const benchModel = "bench"

// A simulatedController is a real controller in a process of its own, whose cloud is a journalCloud.
// That process is this program, in the role of croft.
type simulatedController struct {
	*installation

	// client is nil until the controller has started once.
	client *api.Client

	server *exec.Cmd

	// flags are added to those of "croft controller run".
	flags []string

	// machines is how many the model should have.
	machines int
}

// controllerOptions say how a simulated controller differs from the plainest.
type controllerOptions struct {
	// database is empty for SQLite.
	database state.PostgresURL

	flags []string
	env   []string
}

func startSimulatedController(ctx context.Context, options controllerOptions) (*simulatedController, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}
	env := []string{roleVariable + "=" + roleCroft, "CROFT_MODEL=" + benchModel, "CROFT_DATABASE=" + string(options.database)}
	w, err := newWorkspace(append(env, options.env...)...)
	if err != nil {
		return nil, err
	}

	c := &simulatedController{installation: &installation{workspace: w, program: self}, flags: options.flags}
	if err := c.start(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// start starts the controller's process, and returns once it answers.
func (c *simulatedController) start(ctx context.Context) error {
	logFile, err := os.Create(c.path("log"))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = logFile.Close() }()

	args := append([]string{"controller", "run", "--listen=127.0.0.1:0", "--executor-no-download"}, c.flags...)
	server := c.command(ctx, c.program, args...)
	server.Stderr = logFile
	if err := server.Start(); err != nil {
		return errors.Trace(err)
	}
	c.server = server
	return poll(ctx, time.Millisecond, func() (bool, error) { return c.answers(ctx), nil })
}

func (c *simulatedController) answers(ctx context.Context) bool {
	if c.client == nil {
		client, err := c.newClient()
		if err != nil {
			return false // The controller has not written its login yet.
		}
		c.client = client
	}
	_, err := c.client.GetController(ctx, &croftv1.GetControllerRequest{})
	return err == nil
}

func (c *simulatedController) stop() {
	if c.server == nil {
		return
	}
	_ = c.server.Process.Signal(syscall.SIGTERM)
	_ = c.server.Wait()
	c.server = nil
}

func (c *simulatedController) close() {
	c.stop()
	c.remove()
}

func (c *simulatedController) process() process {
	return process(c.server.Process.Pid)
}

func (c *simulatedController) journalPath() string {
	return c.path("journal")
}

// addModel adds the cloud, with some more settings, and the model. It returns after the model's
// first sweep. No agent joins unless a benchmark plays it, so none is waited for.
func (c *simulatedController) addModel(ctx context.Context, workers int, cloudSettings ...string) error {
	addCloud := append([]string{"cloud", "add", benchModel, "--type=journal", "file=" + c.journalPath()}, cloudSettings...)
	addModel := []string{
		"model", "add", benchModel, "--cloud", benchModel,
		fmt.Sprint("num-provision-workers=", workers), "provision-retry-delay=100ms", "agent-start-timeout=24h",
	}
	return c.croftEach(ctx, addCloud, addModel, []string{"harvest"})
}

// gauges returns those of a worker in the controller's report, given the names on the way to it. It
// returns nil while that worker is not running.
func (c *simulatedController) gauges(ctx context.Context, path ...string) (map[string]int32, error) {
	response, err := c.client.GetControllerReport(ctx, &croftv1.GetControllerReportRequest{})
	if err != nil {
		return nil, err
	}
	current := response.GetWorker()
	for _, name := range path {
		children := current.GetWorkers()
		i := slices.IndexFunc(children, func(child *croftv1.Worker) bool { return child.GetName() == name })
		if i < 0 {
			return nil, nil
		}
		current = children[i]
	}
	return current.GetGauges(), nil
}

func (c *simulatedController) provisionerGauges(ctx context.Context) (map[string]int32, error) {
	return c.gauges(ctx, "model-manager", benchModel, "environ-provisioner")
}

// awaitIdle waits until the provisioner knows of all the machines, and has committed all that it did for them.
func (c *simulatedController) awaitIdle(ctx context.Context) error {
	return poll(ctx, 10*time.Millisecond, func() (bool, error) {
		gauges, err := c.provisionerGauges(ctx)
		if err != nil {
			return false, err
		}
		for _, activity := range []string{"queued", "starting", "waiting", "looking", "destroying", "uncommitted"} {
			if gauges[activity] > 0 {
				return false, nil
			}
		}
		return int(gauges["machines"]) == c.machines, nil
	})
}

// addMachines returns the ids of new machines, once each has a running instance on record.
func (c *simulatedController) addMachines(ctx context.Context, count int) ([]string, error) {
	var ids []string
	for len(ids) < count {
		batch := min(count-len(ids), state.MaxBatch)
		added, err := c.client.AddMachines(ctx, &croftv1.AddMachinesRequest{Model: benchModel, Count: int32(batch)})
		if err != nil {
			return nil, err
		}
		ids = append(ids, added.GetMachines()...)
	}
	c.machines += count
	return ids, c.awaitIdle(ctx)
}

// removeMachines returns once the machines' instances are destroyed, and their records gone.
func (c *simulatedController) removeMachines(ctx context.Context, ids []string) error {
	for batch := range slices.Chunk(ids, state.MaxBatch) {
		if _, err := c.client.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: benchModel, Machines: batch}); err != nil {
			return err
		}
	}
	c.machines -= len(ids)
	return c.awaitIdle(ctx)
}

// checkAllRunning makes sure, by the model's status, of what awaitIdle took from the provisioner's word.
func (c *simulatedController) checkAllRunning(ctx context.Context) error {
	response, err := c.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: benchModel})
	if err != nil {
		return err
	}
	running := 0
	for _, m := range response.GetStatus().GetMachines() {
		if instance.Status(m.GetInstance().GetStatus()) == instance.Running {
			running++
		}
	}
	if running != c.machines {
		return errors.Errorf("%d machines run, and %d should", running, c.machines)
	}
	return nil
}
