package production_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/wait"
)

func TestOneInstanceAndNoLeakWhileControllersAndTheirDatabaseFail(t *testing.T) {
	c := newCluster(t, "--no-executor")
	cloud := fileCloud{dir: t.TempDir()}
	first := c.homes[0]
	first.croft("cloud", "add", "files", "--type=plugin", "program=./testdata/cloud", "dir="+cloud.dir)

	// Each home's client keeps one model busy: m0, m1 and m2.
	ctx, stopWorkloads := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stopWorkloads()
	var workloads []*workload
	for i, h := range c.homes {
		w := newWorkload(t, h.newClient(), fmt.Sprint("m", i))
		workloads = append(workloads, w)
		running.Go(func() { w.run(ctx) })
	}
	client := first.newClient()
	for _, w := range workloads {
		poller.True(t, "an instance of "+w.model+" has been started", func() bool {
			_, started := cloud.firstStartAfter(w.modelUUID, time.Time{})
			return started
		})
	}

	// A controller is killed.
	victim := c.awaitHolder(client, "m0")
	victim.killController()
	awaitProvisioningResumes(t, "SIGKILL", cloud, workloads[0], c.homeAfter(victim))
	victim.up("--no-executor")

	// A controller is frozen until it has lost its lease.
	victim = c.awaitHolder(client, "m1")
	victim.signalController(syscall.SIGSTOP)
	awaitProvisioningResumes(t, "SIGSTOP", cloud, workloads[1], c.homeAfter(victim))
	victim.signalController(syscall.SIGCONT)
	poller.True(t, "the controller that woke has a new lease", func() bool {
		return strings.Contains(victim.read("controller/controller.log"), "has a new lease")
	})

	// The database stops, and comes back.
	c.awaitHolder(client, "m2")
	c.postgres.Stop()
	poller.True(t, "the controller has stopped serving without its database", func() bool {
		_, err := client.GetController(ctx, &croftv1.GetControllerRequest{})
		return api.Unreachable(err)
	})
	require.NoError(t, c.postgres.Start())
	awaitProvisioningResumes(t, "PostgreSQL's return", cloud, workloads[2], first)

	// Once the workloads have stopped, their requests, the records and the cloud must come to agree.
	c.awaitHolder(client, "m2")
	stopWorkloads()
	running.Wait()
	poller.NoError(t, func() error {
		return checkSettled(t.Context(), cloud, workloads)
	})
	for _, w := range workloads {
		t.Logf("%s has %d machines, and %d were removed", w.model, len(w.firstInstances), len(w.removed))
		assert.Emptyf(t, w.violations, "machines of %s have changed their instances", w.model)
		assert.NotEmptyf(t, w.removed, "no machine of %s was removed", w.model)
	}
}

// awaitProvisioningResumes waits until the cloud is asked for another instance of a workload's model,
// which must happen within 15 seconds. Call it right after the fault.
//
// It adds machines itself, through a healthy controller, because the workload's own request may be
// waiting on the controller that has the fault.
func awaitProvisioningResumes(t *testing.T, fault string, cloud fileCloud, w *workload, healthy *home) {
	t.Helper()
	faultTime := time.Now()
	addMachine := func() error {
		_, err := healthy.newClient().AddMachines(t.Context(), &croftv1.AddMachinesRequest{Model: w.model, Count: 1})
		return err
	}
	poller.NoError(t, addMachine)

	// A call that was launched before the fault may reach the cloud a little after it, and does not count.
	countsFrom := faultTime.Add(2 * time.Second)

	// Each check that fails adds another machine, so the checks are far apart.
	slowPoller := wait.Poller{Timeout: waitTimeout, Interval: time.Second + poller.Interval}
	var resumedAt time.Time
	slowPoller.NoError(t, func() error {
		startedAt, started := cloud.firstStartAfter(w.modelUUID, countsFrom)
		if !started {
			_ = addMachine() // If this fails, the next check tries again.
			return errors.New("provisioning has not resumed after " + fault)
		}
		resumedAt = startedAt
		return nil
	})

	delay := resumedAt.Sub(faultTime)
	t.Logf("after %s, provisioning had resumed in %v", fault, delay.Round(100*time.Millisecond))
	assert.LessOrEqualf(t, delay, 15*time.Second, "provisioning resumed too late after %s", fault)
}

// checkSettled returns an error unless every acknowledged request has had its effect, and the cloud
// has exactly the instances of the machines.
func checkSettled(ctx context.Context, cloud fileCloud, workloads []*workload) error {
	var recorded []string
	for _, w := range workloads {
		machines := w.observeMachines(ctx)
		if err := w.checkAcknowledged(machines); err != nil {
			return err
		}
		for _, machine := range machines {
			recorded = append(recorded, machine.GetInstance().GetId())
		}
	}
	slices.Sort(recorded)
	if diff := cmp.Diff(recorded, cloud.instanceIDs()); diff != "" {
		return fmt.Errorf("the records (-) differ from the cloud's instances (+):\n%s", diff)
	}
	return nil
}
