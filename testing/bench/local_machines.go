package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/lockfile"
)

const (
	localRounds = 3

	// singleStarts is how many machines are started one by one in each round, before the hundred.
	singleStarts = 5
	hundred      = 100

	onHostNetwork = "--setting=network=host"
)

// schedulerFigures are what has been measured of Croft, or of Nomad.
type schedulerFigures struct {
	// These have a sample for each time that the scheduler, one machine, or a hundred were started.
	startUp    []time.Duration
	oneMachine []time.Duration
	hundred    []time.Duration

	// hundredPrivate is for a hundred that each have a network of their own. The others share the host's.
	hundredPrivate []time.Duration

	// idleMemory is the scheduler's own, and memoryEach what each of the hundred adds. Both are from
	// the last round.
	idleMemory int
	memoryEach int

	// download is the size of what a machine on another host fetches. Only Croft has one.
	download int
}

// benchmarkLocalMachines takes turns between bare runc and Croft, each from nothing. Nomad, which takes
// minutes, follows once. Without it, only the rows beside it are skipped.
func benchmarkLocalMachines(ctx context.Context) ([]row, error) {
	if err := need("oci", "root", "busybox", "ip", "curl"); err != nil {
		return nil, err
	}
	in, err := newInstallation(ctx)
	if err != nil {
		return nil, err
	}
	defer in.close(ctx)
	if err := in.writeBundle(ctx); err != nil {
		return nil, err
	}

	peer, whyNoNomad := newNomad()
	if whyNoNomad != nil && !errors.Is(whyNoNomad, errSkipped) {
		return nil, whyNoNomad
	}
	if peer != nil {
		defer peer.close()
	}

	var ours, theirs schedulerFigures
	var bare []time.Duration
	for round := range localRounds {
		took, err := in.timeBareContainers(ctx, hundred, config.Default().Workers)
		if err != nil {
			return nil, err
		}
		bare = append(bare, took)

		// Only the last round's memory is kept, so only that round rests before it is read.
		var rest time.Duration
		if round == localRounds-1 {
			rest = restBeforeMemory
		}
		if err := ours.measureCroft(ctx, in, rest); err != nil {
			return nil, err
		}
	}
	if peer != nil {
		if err := theirs.measureNomad(ctx, peer); err != nil {
			return nil, err
		}
	}

	rows := []row{
		comparisonRow("oci: 100 machines with network=host, until every agent is started", 1.5,
			compareRounds(ours.hundred, bare), "100 bare runc run"),
		limitRow("oci: memory for each of 100, PSS", size(ours.memoryEach), size(5e6)),
		limitRow("oci: the agent's download", size(ours.download), size(8e6)),
	}
	if peer == nil {
		return append(rows, skippedRow("oci: beside Nomad", whyNoNomad)), nil
	}
	return append(rows, rowsBesideNomad(ours, theirs)...), nil
}

func rowsBesideNomad(ours, theirs schedulerFigures) []row {
	// Each of Croft's samples is set beside Nomad's median.
	compare := func(ours, theirs []time.Duration) comparison {
		return compareRounds(ours, slices.Repeat([]time.Duration{median(theirs)}, len(ours)))
	}
	return []row{
		comparisonRow("oci: 100 machines with network=host", 0.15, compare(ours.hundred, theirs.hundred), "100 tasks of Nomad's"),
		comparisonRow("oci: 100 machines with the default network", 0.15,
			compare(ours.hundredPrivate, theirs.hundredPrivate), "100 tasks of Nomad's on its bridge"),
		comparisonRow("oci: one machine until started", 1.0/6, compare(ours.oneMachine, theirs.oneMachine), "one task of Nomad's"),
		ratioRow("oci: memory for each of 100, PSS", 1.0/2, size(ours.memoryEach), size(theirs.memoryEach), "Nomad's for each task"),
		comparisonRow("oci: croft up on an empty home", 1.0/20, compare(ours.startUp, theirs.startUp), "nomad agent -dev"),
		ratioRow("oci: the controller's memory when idle", 0.4, size(ours.idleMemory), size(theirs.idleMemory), "Nomad's"),
	}
}

// measureCroft adds one round of samples. It leaves the installation's home empty again.
func (f *schedulerFigures) measureCroft(ctx context.Context, in *installation, rest time.Duration) error {
	took, err := timeOf(func() error { return in.up(ctx) })
	if err != nil {
		return err
	}
	f.startUp = append(f.startUp, took)

	pid, _ := lockfile.Holder(in.path("home", "controller", "lock"))
	controller := process(pid)
	time.Sleep(rest)
	withoutMachines := in.memoryWithMachines(controller)
	f.idleMemory = controller.residentMemory()

	for range singleStarts {
		took, err := in.timeCroft(ctx, "machine", "add", "--wait", onHostNetwork)
		if err != nil {
			return err
		}
		f.oneMachine = append(f.oneMachine, took)
		if err := in.removeMachinesExcept(ctx); err != nil {
			return err
		}
	}

	addHundred := []string{"machine", "add", "--wait", "-n", strconv.Itoa(hundred)}
	took, err = in.timeCroft(ctx, append(addHundred, onHostNetwork)...)
	if err != nil {
		return err
	}
	f.hundred = append(f.hundred, took)
	time.Sleep(rest)
	f.memoryEach = (in.memoryWithMachines(controller) - withoutMachines) / hundred
	if err := in.removeMachinesExcept(ctx); err != nil {
		return err
	}

	took, err = in.timeCroft(ctx, addHundred...)
	if err != nil {
		return err
	}
	f.hundredPrivate = append(f.hundredPrivate, took)

	f.download, err = in.downloadAgent(ctx)
	if err != nil {
		return err
	}
	return in.croft(ctx, "down", "--destroy", "--yes")
}

// downloadAgent fetches the agent as user data does, and returns how many bytes that has taken.
func (in *installation) downloadAgent(ctx context.Context) (int, error) {
	client, err := in.newClient()
	if err != nil {
		return 0, err
	}
	defer client.Close()
	controller, err := client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return 0, err
	}
	listed, err := client.ListBinaries(ctx, &croftv1.ListBinariesRequest{})
	if err != nil {
		return 0, err
	}

	url := "https://" + controller.GetAddresses()[0] + launch.BinaryPath + listed.GetBinaries()[0].GetSha256() + launch.CompressedSuffix
	if err := in.run(ctx, "curl", "-fsS", "--cacert", in.path("home", "controller", "ca.crt"), "-o", in.path("download"), url); err != nil {
		return 0, err
	}
	info, err := os.Stat(in.path("download"))
	if err != nil {
		return 0, errors.Trace(err)
	}
	return int(info.Size()), nil
}

// memoryWithMachines adds up the controller, and every process in the control group of one of its machines.
func (in *installation) memoryWithMachines(controller process) int {
	instanceFiles := glob(in.path("home", "instances", "oci", "croft-*"))
	return totalMemoryOf(func(p process) bool {
		if p == controller {
			return true
		}
		groups := p.readFile("cgroup")
		return slices.ContainsFunc(instanceFiles, func(path string) bool { return strings.Contains(groups, filepath.Base(path)) })
	})
}

// measureNomad adds one round of samples.
func (f *schedulerFigures) measureNomad(ctx context.Context, n *nomad) error {
	defer n.stopAgent()
	took, err := n.startAgent(ctx)
	if err != nil {
		return err
	}
	f.startUp = append(f.startUp, took)

	time.Sleep(restBeforeMemory)
	withoutTasks := n.totalMemory()
	f.idleMemory = n.agentMemory()

	for range singleStarts {
		took, err := n.runTasks(ctx, 1, nomadHostNetwork, func() {})
		if err != nil {
			return err
		}
		f.oneMachine = append(f.oneMachine, took)
	}

	took, err = n.runTasks(ctx, hundred, nomadHostNetwork, func() {
		time.Sleep(restBeforeMemory)
		f.memoryEach = (n.totalMemory() - withoutTasks) / hundred
	})
	if err != nil {
		return err
	}
	f.hundred = append(f.hundred, took)

	took, err = n.runTasks(ctx, hundred, nomadBridge, func() {})
	if err != nil {
		return err
	}
	f.hundredPrivate = append(f.hundredPrivate, took)
	return nil
}
