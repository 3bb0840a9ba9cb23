package e2e_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/wait"
)

var killCount = flag.Int("kills", 20, "how many processes TestKillsLoseNothing kills")

func TestKillsLoseNothing(t *testing.T) {
	parts.Need(t, "oci")
	h := home{dir: filepath.Join(t.TempDir(), "home"), croftPath: parts.Croft(t)}
	t.Cleanup(func() { h.cleanUp(t) })
	k := &killTest{t: t, home: h}

	// A kill between the halt and the boot of a repeated start leaves an agent away for good. The
	// removals of such machines take turns, each for agent-stop-timeout.
	// And each start that a kill cuts short counts against the pool's bound for provision-timeout.
	const fleet = "config: {sweep-interval: 1s, agent-stop-timeout: 10s, provision-timeout: 1m}\n" +
		"pools: {web: {count: 2, containers: [{count: 2}]}}"
	fleetPath := filepath.Join(t.TempDir(), "fleet.yaml")
	require.NoError(t, os.WriteFile(fleetPath, []byte(fleet), 0o600))
	k.croft("up", fleetPath, "--listen=127.0.0.1:0")

	for killed := 0; killed < *killCount; {
		k.changeFleet()

		// The pause has the kill fall at a random moment of the work that the change causes.
		time.Sleep(rand.N(250 * time.Millisecond))
		if k.killRandomProcess() {
			killed++
		}
	}

	k.croft("wait", "--timeout=3m")
	poller := wait.Poller{Timeout: waitTimeout, Interval: 200 * time.Millisecond}
	assert.NoError(t, poller.Poll(k.checkContainersMatchRecords))

	k.croft("down", "--destroy", "--yes")
	assert.Empty(t, findLeftovers(h, k.seenInstances), "traces are left on the host")
	t.Logf("%d kills, while %d instances came and went", *killCount, len(k.seenInstances))
}

// A killTest changes the fleet of a home, and kills its processes.
type killTest struct {
	t    *testing.T
	home home

	// seenInstances has the id of every instance that the status has ever shown.
	seenInstances []string
}

// A machineRecord is a machine as the status shows it.
type machineRecord struct {
	ID       string
	Host     string
	Life     string
	Instance struct{ ID string }
}

// croft runs a command that must succeed, and returns its standard output.
func (k *killTest) croft(args ...string) string {
	k.t.Helper()
	output, err := k.home.run(args...)
	if err != nil {
		status, _ := k.home.run("status")
		require.NoError(k.t, err, "croft %v:\n%s\n%s", args, output, status)
	}
	return output
}

// readMachines returns the machines of the status, and adds their instances to seenInstances.
func (k *killTest) readMachines() []machineRecord {
	var status struct{ Machines []machineRecord }
	output := k.croft("status", "--format=json")
	require.NoError(k.t, json.Unmarshal([]byte(output), &status))

	for _, m := range status.Machines {
		if m.Instance.ID != "" && !slices.Contains(k.seenInstances, m.Instance.ID) {
			k.seenInstances = append(k.seenInstances, m.Instance.ID)
		}
	}
	return status.Machines
}

// changeFleet removes a random machine two times in three, and otherwise scales the pool.
func (k *killTest) changeFleet() {
	alive := slices.DeleteFunc(k.readMachines(), func(m machineRecord) bool { return m.Life != "alive" })
	if len(alive) > 0 && rand.N(3) > 0 {
		machine := alive[rand.N(len(alive))]

		// The command may fail, because the pool may have removed the machine first.
		_, _ = k.home.run("machine", "remove", "--yes", machine.ID)
		return
	}
	count := 1 + rand.N(4)
	k.croft("pool", "scale", "--yes", "web", strconv.Itoa(count))
}

// killRandomProcess kills the controller or the agent of a host. It returns false if the process
// that it chose was not running.
func (k *killTest) killRandomProcess() bool {
	hosts := slices.DeleteFunc(k.readMachines(), func(m machineRecord) bool { return m.Host != "" })
	if len(hosts) == 0 || rand.N(2) == 0 {
		return k.killAndRestartController()
	}

	// An agent is restarted by its supervisor.
	host := hosts[rand.N(len(hosts))]
	return kill(k.home.machinePID("agent", host.ID))
}

// killAndRestartController returns false if the controller was not running.
func (k *killTest) killAndRestartController() bool {
	pid := k.home.controllerPID()
	if !kill(pid) {
		return false
	}
	poller := wait.Poller{Timeout: waitTimeout, Interval: time.Millisecond}
	poller.True(k.t, "the controller has ended", func() bool {
		return k.home.controllerPID() != pid
	})

	// The command may fail, because it does not wait for the fleet to be ready.
	_, _ = k.home.run("up", "--timeout=0s")
	return true
}

// kill sends SIGKILL to a process, and reports whether there was one. A pid of 0 means none.
func kill(pid int) bool {
	if pid == 0 {
		return false
	}
	return syscall.Kill(pid, syscall.SIGKILL) == nil
}

// checkContainersMatchRecords returns an error unless the containers that are stored, and those that
// run, are exactly the instances of the machines.
func (k *killTest) checkContainersMatchRecords() error {
	var recorded []string
	for _, m := range k.readMachines() {
		recorded = append(recorded, m.Instance.ID)
	}
	slices.Sort(recorded)

	stored, running := k.listContainers()
	if diff := cmp.Diff(recorded, stored); diff != "" {
		return fmt.Errorf("the records (-) differ from the containers that are stored (+):\n%s", diff)
	}
	if diff := cmp.Diff(recorded, running); diff != "" {
		return fmt.Errorf("the records (-) differ from the containers that run (+):\n%s", diff)
	}
	return nil
}

// listContainers returns the sorted ids of the instances that have files, and of those whose
// supervisor runs. An instance has a directory with the name of its id, and a record ID.json beside it.
func (k *killTest) listContainers() (stored, running []string) {
	for _, path := range findFiles(k.home.dir, "croft-*") {
		parent := filepath.Dir(path)
		id, isRecord := strings.CutSuffix(filepath.Base(path), ".json")
		if filepath.Base(parent) == "oci" {
			stored = append(stored, id)
		}
		supervisorLock := filepath.Join(parent, id, "agent/supervisor.lock")
		if isRecord && lockHolder(supervisorLock) != 0 {
			running = append(running, id)
		}
	}
	slices.Sort(stored)
	slices.Sort(running)
	return slices.Compact(stored), running
}
