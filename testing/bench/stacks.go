package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/croftv1"
)

// linkedIDsModule is fiveIDsModule with an input and an output.
const linkedIDsModule = fiveIDsModule + `
variable "after" { default = "" }
output "id" { value = random_id.id[0].hex }
`

// The stacks of measureApplyAll are in layers. Each reads the one in its place in the layer before.
const (
	layers         = 5
	stacksPerLayer = 6
)

// measureApplyAll compares "stack apply --all" with a script that runs the bare engine in the same order, and as many at once.
func measureApplyAll(ctx context.Context, in *engineInstallation) (comparison, error) {
	const rounds = 2
	if err := in.upAndWarm(ctx, in.engine); err != nil {
		return comparison{}, err
	}
	module, err := in.writeModule(linkedIDsModule)
	if err != nil {
		return comparison{}, err
	}

	round := 0
	return medianOfRounds(rounds, func() (comparison, error) {
		round++
		model := fmt.Sprint("layers", round)
		if err := in.applyFleet(ctx, layeredFleet(model, module, filepath.Base(in.engine))); err != nil {
			return comparison{}, err
		}
		measured, err := in.timeCroft(ctx, "stack", "apply", "--all", "--yes", "-m", model)
		if err != nil {
			return comparison{}, err
		}
		bare, err := timeOf(func() error { return in.applyLayersBare(ctx) })
		return comparison{measured: measured, baseline: bare}, err
	})
}

func layeredFleet(model, module, engine string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "model: %s\nstacks:\n", model)
	for layer := range layers {
		for place := range stacksPerLayer {
			input := ""
			if layer > 0 {
				input = fmt.Sprintf(", vars-from: {after: s%d-%d.id}", layer-1, place)
			}
			fmt.Fprintf(&file, "  s%d-%d: {source: %s, engine: %s%s}\n", layer, place, module, engine, input)
		}
	}
	return file.String()
}

// applyLayersBare spares the script the reading of outputs, which is to its advantage.
func (in *engineInstallation) applyLayersBare(ctx context.Context) error {
	places := make(chan struct{}, executorConcurrency)
	applyOne := func() error {
		places <- struct{}{}
		defer func() { <-places }()
		dir, err := in.writeModule(linkedIDsModule)
		if err != nil {
			return err
		}
		return in.runBareCommands(ctx, dir)
	}

	var chains errgroup.Group
	for range stacksPerLayer {
		chains.Go(func() error {
			for range layers {
				if err := applyOne(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return errors.Trace(chains.Wait())
}

// flatFleet declares some stacks that have nothing to do with each other. Keys are added to each.
func flatFleet(count int, module, keys string) string {
	var file strings.Builder
	file.WriteString("stacks:\n")
	for i := range count {
		fmt.Fprintf(&file, "  s%d: {source: %s, vars: {after: a%[1]d}%[3]s}\n", i, module, keys)
	}
	return file.String()
}

// measureUnchangedStacks compares applying a file of 200 stacks again with the same for 20. It fails if
// that writes to the database, and so if it makes a job or a version.
func measureUnchangedStacks(ctx context.Context, in *installation) (comparison, error) {
	const rounds = 5
	module, err := in.writeModule(linkedIDsModule)
	if err != nil {
		return comparison{}, err
	}
	large := "model: large\n" + flatFleet(200, module, "")
	small := "model: small\n" + flatFleet(20, module, "")
	if err := in.up(ctx); err != nil {
		return comparison{}, err
	}
	for _, file := range []string{large, small} {
		if err := in.applyFleet(ctx, file); err != nil {
			return comparison{}, err
		}
	}
	// The new models' first sweeps write too.
	if err := in.awaitQuietDatabase(ctx); err != nil {
		return comparison{}, err
	}

	return medianOfRounds(rounds, func() (comparison, error) {
		measured, err := in.timeUnchangedApply(ctx, large)
		if err != nil {
			return comparison{}, err
		}
		baseline, err := in.timeUnchangedApply(ctx, small)
		return comparison{measured: measured, baseline: baseline}, err
	})
}

func (in *installation) awaitQuietDatabase(ctx context.Context) error {
	return poll(ctx, 100*time.Millisecond, func() (bool, error) {
		last, err := in.lastDatabaseWrite()
		return time.Since(last) > time.Second, err
	})
}

// measurePlanAmongChecks compares a user's plan while 500 checks are due with the same on an idle executor.
func measurePlanAmongChecks(ctx context.Context, in *engineInstallation) (comparison, error) {
	const checked, plans = 500, 15
	if err := in.upAndWarm(ctx, in.engine); err != nil {
		return comparison{}, err
	}
	// The checked stacks need no provider, so that they are applied in a minute or two.
	module, err := in.writeModule("variable \"after\" {}\nresource \"terraform_data\" \"a\" { input = var.after }\n")
	if err != nil {
		return comparison{}, err
	}
	if err := in.applyFleet(ctx, flatFleet(checked, module, "")); err != nil {
		return comparison{}, err
	}
	if err := in.croft(ctx, "stack", "apply", "--all", "--yes"); err != nil {
		return comparison{}, err
	}

	medianPlan := func() (time.Duration, error) {
		var samples []time.Duration
		for range plans {
			took, err := in.timeCroft(ctx, "stack", "plan", "warm")
			if err != nil {
				return 0, err
			}
			samples = append(samples, took)
		}
		return median(samples), nil
	}
	idle, err := medianPlan()
	if err != nil {
		return comparison{}, err
	}

	// Each stack is due again within ten seconds of its check, so the queue never gets shorter.
	if err := in.applyFleet(ctx, flatFleet(checked, module, ", check-every: 10s")); err != nil {
		return comparison{}, err
	}
	if err := in.awaitCheckOfEach(ctx, checked); err != nil {
		return comparison{}, err
	}
	amongChecks, err := medianPlan()
	return comparison{measured: amongChecks, baseline: idle}, err
}

// awaitCheckOfEach waits until each of the stacks of a flatFleet has had a check queued.
func (in *installation) awaitCheckOfEach(ctx context.Context, count int) error {
	client, err := in.newClient()
	if err != nil {
		return err
	}
	defer client.Close()

	for i := range count {
		request := &croftv1.ListJobsRequest{Model: "default", Stack: fmt.Sprint("s", i)}
		err := poll(ctx, 100*time.Millisecond, func() (bool, error) {
			response, err := client.ListJobs(ctx, request)
			return len(response.GetJobs()) > 1, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
