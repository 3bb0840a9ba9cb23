package production_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// labMachineIDs are the ids of the machines of the model "lab".
var labMachineIDs = []string{"0", "1", "2", "3"}

func TestAgentsExecutorsAndClientsWorkThroughAnyController(t *testing.T) {
	parts.Need(t, "tofu", "jq", "curl")
	c := newCluster(t, "--no-executor")
	first := c.homes[0]
	second := c.homes[1]
	third := c.homes[2]

	// The model "lab" has four machines with real agents.
	instancesDir := t.TempDir()
	t.Cleanup(func() { uninstallAgents(t, instancesDir) })
	plugin := filepath.Join(parts.Root(), "examples/plugin/dircloud")
	first.croft("cloud", "add", "dirs", "--type=plugin", "program="+plugin, "dir="+instancesDir, "idempotent=true")
	fleetPath := first.write("fleet.yaml", "{model: lab, cloud: dirs, pools: {web: {count: 4, run: 'echo hello from $CROFT_MACHINE; exec sleep 1000'}}}")
	first.croft("apply", fleetPath, "--wait")

	// A cloud of one host stays with that host's controller, whichever controller is asked.
	first.croft("cloud", "add", "there", "--type=process", "--controller", third.controllerName())
	first.croft("model", "add", "bound", "--cloud=there")
	second.croft("machine", "add", "-m", "bound", "--wait")
	instances, err := filepath.Glob(third.path("instances/process/*.json"))
	require.NoError(t, err)
	assert.Len(t, instances, 1, "the instances of the third controller")

	// An executor in a process of its own runs the jobs of the stack "s".
	token := first.croft("token", "create", "lab", "--role=executor")
	executor := first.withToken(token).command("executor", "run", "--work-dir", first.path("executor"), "--no-download")
	require.NoError(t, executor.Start())
	defer func() {
		_ = executor.Process.Signal(syscall.SIGTERM)
		_ = executor.Wait()
	}()
	modulePath := first.write("t/main.tf", `resource "terraform_data" "r" { input = timestamp() }`)
	first.croft("template", "push", "t", filepath.Dir(modulePath))
	first.croft("stack", "add", "s", "--template=t", "-m", "lab")

	for _, h := range c.homes {
		assertLabWorksThrough(t, h)
	}

	// From here on, every agent, the executor and each home's client lose their controller at least once.
	first.killController()
	second.killController()
	poller.NoError(t, func() error {
		if list := first.croft("controller", "list"); strings.Count(list, "away") != 2 {
			return fmt.Errorf("the list does not show two controllers as away:\n%s", list)
		}
		return nil
	})
	assertLabWorksThrough(t, first)
	assert.Contains(t, first.croft("status"), "which is not running", "the status of a model on a dead controller's host")

	first.up("--no-executor")
	third.croft("down")
	assertLabWorksThrough(t, third)
	for _, id := range labMachineIDs {
		history := first.croft("machine", "history", "-m", "lab", id)
		assert.NotContainsf(t, history, "down", "machine %s was taken for down", id)
	}
}

// assertLabWorksThrough uses a home's client for all that needs an agent or an executor of the model "lab".
func assertLabWorksThrough(t *testing.T, h *home) {
	t.Helper()
	h.croft("wait", "-m", "lab")
	for _, id := range labMachineIDs {
		output := h.croftWithInput("in", "exec", "-m", "lab", id, "--", "sh", "-c", "cat; echo $CROFT_MACHINE")
		assert.Equal(t, "in"+id, output)

		h.croft("machine", "report", "-m", "lab", id)
		poller.NoError(t, func() error {
			if log := h.croft("machine", "logs", "-m", "lab", id); !strings.Contains(log, "hello from "+id) {
				return fmt.Errorf("the log of machine %s has only: %s", id, log)
			}
			return nil
		})
	}

	output := h.croft("stack", "apply", "s", "-m", "lab", "--yes")
	assert.Contains(t, output, "Apply complete")
	assert.Contains(t, h.croft("executor", "list"), "lab")
}
