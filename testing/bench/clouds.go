package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/testing/parts"
)

func lxdLaunches(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
	const count, rounds = 20, 7
	if err := need("root", "ip", "lxd", "lxc", "busybox", "dnsmasq"); err != nil {
		return 0, 0, err
	}
	if err = os.Chmod(y.dir, 0o755); err == nil {
		y.island, err = parts.StartIsland(y.dir)
	}
	if err != nil {
		return 0, 0, err
	}
	y.env = append(y.env, "LXD_DIR="+filepath.Join(y.dir, "lxd"), "LXD_CONF="+filepath.Join(y.dir, "lxc"))
	if err := y.run(ctx, y.dir, parts.Script("lxd-up"), "lxd"); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "up", "--listen=0.0.0.0:17170", "--advertise=10.99.1.1"); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "cloud", "add", "lxd", "--type=lxd"); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "model", "add", "lxd", "--cloud=lxd", "default-base=small"); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "model", "switch", "lxd"); err != nil {
		return 0, 0, err
	}
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("bare-", os.Getpid(), "-", i))
	}
	return medians(rounds, func() (measured, bare time.Duration, err error) {
		measured, err = y.untilRunning(ctx, count)
		if err != nil {
			return 0, 0, err
		}
		if err := y.do(ctx, "wait"); err != nil {
			return 0, 0, err
		}
		if err := y.removeAll(ctx); err != nil {
			return 0, 0, err
		}
		bare, err = timeEach(names, config.Default().Workers, func(name string) error { return y.run(ctx, y.dir, "lxc", "launch", "-q", "small", name) })
		if err != nil {
			return measured, bare, err
		}
		return measured, bare, y.run(ctx, y.dir, "lxc", append([]string{"delete", "--force"}, names...)...)
	})
}

// A sighting is the little that benchmarks read of a status.
type sighting struct {
	Machines []struct {
		ID       string
		Instance struct{ Status instance.Status }
	}
}

// untilRunning times new machines, in a model that has none.
func (y *yard) untilRunning(ctx context.Context, count int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watch := y.command(ctx, y.dir, y.croft, "status", "--watch", "--format=json")
	out, _ := watch.StdoutPipe() // it fails only after the start
	if err := watch.Start(); err != nil {
		return 0, errors.Trace(err)
	}
	// The watch ends at its next write.
	defer func() { _ = out.Close(); go func() { _ = watch.Wait() }() }()
	statuses := json.NewDecoder(out)
	err := statuses.Decode(&sighting{})
	if err != nil {
		return 0, errors.Trace(err)
	}
	began := time.Now()
	err = y.do(ctx, "machine", "add", "-n", strconv.Itoa(count))
	for running := 0; err == nil && running < count; {
		var seen sighting
		running, err = 0, statuses.Decode(&seen)
		for _, m := range seen.Machines {
			if m.Instance.Status == instance.Running {
				running++
			}
		}
	}
	return time.Since(began), errors.Trace(err)
}

// removeAll removes the model's machines, but for those that are spared.
func (y *yard) removeAll(ctx context.Context, spared ...string) error {
	var seen sighting
	out, err := y.command(ctx, y.dir, y.croft, "status", "--format=json").Output()
	if err != nil {
		return errors.Trace(err)
	}
	if err := json.Unmarshal(out, &seen); err != nil {
		return errors.Trace(err)
	}
	args := []string{"machine", "remove", "--yes", "--wait"}
	for _, m := range seen.Machines {
		if !slices.Contains(spared, m.ID) {
			args = append(args, m.ID)
		}
	}
	return y.do(ctx, args...)
}

func imageStarts(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
	const count, rounds = 50, 7
	if err := need("oci", "busybox"); err != nil {
		return 0, 0, err
	}
	small, err := parts.SmallImage(ctx, y.dir)
	if err != nil {
		return 0, 0, err
	}
	image, err := layout.Write(filepath.Join(y.dir, "layout"), empty.Index)
	if err != nil {
		return 0, 0, err
	}
	if err := image.AppendImage(small); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "up", "--listen=127.0.0.1:0"); err != nil {
		return 0, 0, err
	}
	// Machine 0 keeps the image cached.
	if err := y.do(ctx, "machine", "add", "--wait", "--base", string(image)); err != nil {
		return 0, 0, err
	}
	start := func(base string) (time.Duration, error) {
		took, err := timeEach([]string{base}, 1, func(base string) error {
			return y.do(ctx, "machine", "add", "--wait", "-n", strconv.Itoa(count), "--base", base)
		})
		if err != nil {
			return took, err
		}
		if err := y.checkOneCopy("busybox"); err != nil {
			return took, err
		}
		return took, y.removeAll(ctx, "0")
	}
	return medians(rounds, func() (measured, baseline time.Duration, err error) {
		if measured, err = start(string(image)); err == nil {
			baseline, err = start("host")
		}
		return measured, baseline, err
	})
}

func (y *yard) checkOneCopy(name string) error {
	copies := 0
	_ = filepath.WalkDir(filepath.Join(y.dir, "home"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name && entry.Type().IsRegular() {
			copies++
		}
		return nil
	})
	if copies != 1 {
		return errors.Errorf("the home has %d copies of the image's %s", copies, name)
	}
	return nil
}
