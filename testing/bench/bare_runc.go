package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/testing/parts"
)

// writeBundle writes what "runc spec" does, for a container of busybox that runs true.
func (w *workspace) writeBundle(ctx context.Context) error {
	if err := w.run(ctx, parts.Script("small-root"), w.path("bundle", "rootfs")); err != nil {
		return err
	}
	if err := w.runIn(ctx, w.path("bundle"), "runc", "spec"); err != nil {
		return err
	}

	path := w.path("bundle", "config.json")
	generated, err := os.ReadFile(path)
	if err != nil {
		return errors.Trace(err)
	}
	var spec specs.Spec
	if err := json.Unmarshal(generated, &spec); err != nil {
		return errors.Trace(err)
	}
	spec.Process.Terminal = false
	spec.Process.Args = []string{"true"}
	changed, err := json.Marshal(spec)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.WriteFile(path, changed, 0o600))
}

// timeBareContainers runs containers from the bundle, each of which ends at once.
func (w *workspace) timeBareContainers(ctx context.Context, count, atOnce int) (time.Duration, error) {
	return timeInParallel(uniqueNames("croft-bench", count), atOnce, func(id string) error {
		return w.run(ctx, "runc", "--root", w.path("runc"), "run", "--bundle", w.path("bundle"), id)
	})
}

// uniqueNames returns names that no other run of the benchmarks on this host uses.
func uniqueNames(prefix string, count int) []string {
	unique := make([]string, count)
	for i := range unique {
		unique[i] = fmt.Sprintf("%s-%d-%d", prefix, os.Getpid(), i)
	}
	return unique
}
