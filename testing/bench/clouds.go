package main

import (
	"context"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/testing/parts"
)

const cloudRounds = 3

// measureLXDLaunches compares new machines on a real LXD with as many bare "lxc launch".
func measureLXDLaunches(ctx context.Context, in *installation) (comparison, error) {
	const count = 20
	if err := need("root", "ip", "lxd", "lxc", "busybox", "dnsmasq"); err != nil {
		return comparison{}, err
	}
	if err := in.upWithLXD(ctx); err != nil {
		return comparison{}, err
	}

	bareNames := uniqueNames("bare", count)
	return medianOfRounds(cloudRounds, func() (comparison, error) {
		measured, err := in.timeUntilRunning(ctx, count)
		if err != nil {
			return comparison{}, err
		}
		if err := in.croft(ctx, "wait"); err != nil {
			return comparison{}, err
		}
		if err := in.removeMachinesExcept(ctx); err != nil {
			return comparison{}, err
		}

		bare, err := timeInParallel(bareNames, config.Default().Workers, func(name string) error {
			return in.run(ctx, "lxc", "launch", "-q", "small", name)
		})
		if err != nil {
			return comparison{}, err
		}
		err = in.run(ctx, "lxc", append([]string{"delete", "--force"}, bareNames...)...)
		return comparison{measured: measured, baseline: bare}, err
	})
}

// upWithLXD starts LXD and the controller on an island, and switches to a model on that LXD.
func (in *installation) upWithLXD(ctx context.Context) error {
	if err := in.moveToIsland(); err != nil {
		return err
	}
	in.env = append(in.env, "LXD_DIR="+in.path("lxd"), "LXD_CONF="+in.path("lxc"))
	if err := in.run(ctx, parts.Script("lxd-up"), "lxd"); err != nil {
		return err
	}

	// The advertised address is that of LXD's bridge on the island.
	return in.croftEach(ctx,
		[]string{"up", "--listen=0.0.0.0:17170", "--advertise=10.99.1.1"},
		[]string{"cloud", "add", "lxd", "--type=lxd"},
		[]string{"model", "add", "lxd", "--cloud=lxd", "default-base=small"},
		[]string{"model", "switch", "lxd"},
	)
}

// timeUntilRunning adds machines to a model that has none, and returns how long it takes until a watch
// of the status has shown all their instances running.
func (in *installation) timeUntilRunning(ctx context.Context, count int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watch := in.command(ctx, in.program, "status", "--watch", "--format=json")
	output, err := watch.StdoutPipe()
	if err != nil {
		return 0, errors.Trace(err)
	}
	if err := watch.Start(); err != nil {
		return 0, errors.Trace(err)
	}
	defer func() {
		// The watch is on the island, and ends at its next write to the closed pipe.
		_ = output.Close()
		go func() { _ = watch.Wait() }()
	}()

	// The first status shows that the watch has begun.
	statuses := json.NewDecoder(output)
	if err := statuses.Decode(&printedStatus{}); err != nil {
		return 0, errors.Trace(err)
	}

	began := time.Now()
	if err := in.croft(ctx, "machine", "add", "-n", strconv.Itoa(count)); err != nil {
		return 0, err
	}
	for {
		var printed printedStatus
		if err := statuses.Decode(&printed); err != nil {
			return 0, errors.Trace(err)
		}
		if printed.countRunning() >= count {
			return time.Since(began), nil
		}
	}
}

func (s printedStatus) countRunning() int {
	running := 0
	for _, m := range s.Machines {
		if m.Instance.Status == instance.Running {
			running++
		}
	}
	return running
}

// measureImageStarts compares oci machines from a cached image with those on the host's own files.
func measureImageStarts(ctx context.Context, in *installation) (comparison, error) {
	if err := need("oci", "busybox"); err != nil {
		return comparison{}, err
	}
	image, err := in.writeSmallImage(ctx)
	if err != nil {
		return comparison{}, err
	}
	if err := in.up(ctx); err != nil {
		return comparison{}, err
	}

	// Machine 0 stays, and keeps the image in the cache.
	if err := in.croft(ctx, "machine", "add", "--wait", "--base", image); err != nil {
		return comparison{}, err
	}
	return medianOfRounds(cloudRounds, func() (comparison, error) {
		fromImage, err := in.timeFiftyMachines(ctx, image)
		if err != nil {
			return comparison{}, err
		}
		fromHost, err := in.timeFiftyMachines(ctx, "host")
		return comparison{measured: fromImage, baseline: fromHost}, err
	})
}

// writeSmallImage returns the path of an OCI layout with an image of busybox.
func (w *workspace) writeSmallImage(ctx context.Context) (string, error) {
	image, err := parts.SmallImage(ctx, w.dir)
	if err != nil {
		return "", err
	}
	path, err := layout.Write(w.path("layout"), empty.Index)
	if err != nil {
		return "", errors.Trace(err)
	}
	if err := path.AppendImage(image); err != nil {
		return "", errors.Trace(err)
	}
	return string(path), nil
}

// timeFiftyMachines starts machines from a base, checks that they share the image, and removes them.
func (in *installation) timeFiftyMachines(ctx context.Context, base string) (time.Duration, error) {
	took, err := in.timeCroft(ctx, "machine", "add", "--wait", "-n", "50", "--base", base)
	if err != nil {
		return 0, err
	}
	if copies := in.countFilesInHome("busybox"); copies != 1 {
		return 0, errors.Errorf("the home has %d copies of the image's busybox", copies)
	}
	return took, in.removeMachinesExcept(ctx, "0")
}

// countFilesInHome counts the regular files of some name. It passes over what it cannot read.
func (in *installation) countFilesInHome(name string) int {
	count := 0
	_ = filepath.WalkDir(in.path("home"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name && entry.Type().IsRegular() {
			count++
		}
		return nil
	})
	return count
}
