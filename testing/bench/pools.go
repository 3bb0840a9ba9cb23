package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

// singleUseFleet has one machine that is replaced when its run ends. That run is busy, as a CI job
// is, and waits until a line is written to the named pipe "gate".
const singleUseFleet = `
pools:
  jobs:
    count: 1
    on-exit: replace
    settings: {network: host}
    run: 'touch $CROFT_BUSY_FILE; mkfifo gate; read word <gate'
`

// measureReplacement times from before a single-use machine's run is let go, until a client hears that
// the next machine has started. It compares that with one bare container.
func measureReplacement(ctx context.Context, in *installation) (comparison, error) {
	const rounds = 31
	if err := need("oci", "root", "busybox"); err != nil {
		return comparison{}, err
	}
	if err := in.writeBundle(ctx); err != nil {
		return comparison{}, err
	}
	if err := in.up(ctx); err != nil {
		return comparison{}, err
	}
	if err := in.applyFleet(ctx, singleUseFleet); err != nil {
		return comparison{}, err
	}
	client, err := in.newClient()
	if err != nil {
		return comparison{}, err
	}
	defer client.Close()

	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watch, err := client.WatchStatus(ctx, &croftv1.WatchStatusRequest{Model: "default"})
	if err != nil {
		return comparison{}, err
	}

	// The first machine is number 0, and each round's replacement has the next number.
	var replacement int64
	return medianOfRounds(rounds, func() (comparison, error) {
		replacement++
		gate, err := in.openGate(ctx)
		if err != nil {
			return comparison{}, err
		}
		defer func() { _ = gate.Close() }()
		bare, err := in.timeBareContainers(ctx, 1, 1)
		if err != nil {
			return comparison{}, err
		}

		began := time.Now()
		if _, err := gate.WriteString("go\n"); err != nil {
			return comparison{}, errors.Trace(err)
		}
		for watch.Receive() {
			if hasStarted(watch.Msg().GetStatus(), machine.NewID(replacement)) {
				return comparison{measured: time.Since(began), baseline: bare}, nil
			}
		}
		return comparison{}, errors.Errorf("the watch of the status ended: %v", watch.Err())
	})
}

func hasStarted(current *croftv1.Status, id machine.ID) bool {
	return slices.ContainsFunc(current.GetMachines(), func(m *croftv1.Machine) bool {
		return machine.ID(m.GetId()) == id && machine.AgentStatus(m.GetAgent().GetStatus()) == machine.AgentStarted
	})
}

// openGate waits until only one machine is left, and its run reads from the gate. It returns the gate's
// other end.
func (in *installation) openGate(ctx context.Context) (*os.File, error) {
	instances := in.path("home", "instances", "oci")
	var gate *os.File
	err := poll(ctx, 50*time.Millisecond, func() (bool, error) {
		records := glob(instances, "*.json")
		gates := glob(instances, "*", "agent", "work", "gate")
		if len(records) != 1 || len(gates) != 1 {
			return false, nil
		}

		// This fails for as long as nobody reads from the pipe.
		gate, _ = os.OpenFile(gates[0], os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return gate != nil, nil
	})
	return gate, err
}

// emptyPool is a pool of no machines with a number in its name. It has enough keys to be realistic.
const emptyPool = `  p%[1]d:
    count: 0
    constraints: cores=1
    env: {N: %[1]d}
    run: sleep %[1]d
    containers:
      - count: 2
`

func fleetOfEmptyPools(count int) string {
	var file strings.Builder
	fmt.Fprintf(&file, "model: m%d\npools:\n", count)
	for i := range count {
		fmt.Fprintf(&file, emptyPool, i)
	}
	return file.String()
}

// measureUnchangedApply compares applying a file of 1,000 pools again with the same for 100.
func measureUnchangedApply(ctx context.Context, in *installation) (comparison, error) {
	const rounds = 11
	large := fleetOfEmptyPools(1000)
	small := fleetOfEmptyPools(100)
	if err := in.up(ctx); err != nil {
		return comparison{}, err
	}
	for _, file := range []string{large, small} {
		if err := in.applyFleet(ctx, file, "--allow-unisolated"); err != nil {
			return comparison{}, err
		}
	}
	time.Sleep(time.Second) // The first sweeps of the new models write to the database.

	return medianOfRounds(rounds, func() (comparison, error) {
		measured, err := in.timeUnchangedApply(ctx, large)
		if err != nil {
			return comparison{}, err
		}
		baseline, err := in.timeUnchangedApply(ctx, small)
		return comparison{measured: measured, baseline: baseline}, err
	})
}

// timeUnchangedApply fails if the apply finds any change, or writes to the database.
func (in *installation) timeUnchangedApply(ctx context.Context, file string) (time.Duration, error) {
	writeBefore, err := in.lastDatabaseWrite()
	if err != nil {
		return 0, err
	}
	took, err := timeOf(func() error { return in.applyFleet(ctx, file, "--exit-code") })
	if err != nil {
		return 0, err
	}
	writeAfter, err := in.lastDatabaseWrite()
	if err != nil {
		return 0, err
	}
	if !writeAfter.Equal(writeBefore) {
		return 0, errors.New("the database was written to")
	}
	return took, nil
}
