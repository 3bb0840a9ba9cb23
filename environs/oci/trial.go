package oci

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/internal/remove"
)

// A trial is one short container. It is made as a machine is, but runs a command and no agent.
type trial struct {
	// agent is the program that the container has at agentPath.
	agent string

	// fromImage has it start from an image without files, and not from the base host.
	fromImage bool

	command []string
}

// Probe runs one short container from a scratch directory under dir, and says
// why not if it cannot.
func Probe(ctx context.Context, dir string) error {
	return trial{agent: "/bin/sh", command: []string{"/bin/sh", "-c", ":"}}.run(ctx, dir)
}

// run runs the container from a scratch directory under dir, and leaves nothing of it.
func (t trial) run(ctx context.Context, dir string) error {
	if _, err := findRunc(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dir, "probe-")
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = remove.All(scratch) }()

	r := &runtime{agentBinary: func(launch.Platform) (string, error) { return t.agent, nil }, user: currentUser()}
	r.images = image.Store{Dir: filepath.Join(scratch, "images"), Own: r.user.own}
	r.config.Store(&config{})
	in := local.Instance{
		ID:   instance.ID("croft-" + instance.NewToken()),
		Dir:  filepath.Join(scratch, "instance"),
		Name: "probe",
		Base: local.HostBase,
	}
	if t.fromImage {
		in.Base = filepath.Join(scratch, "layout")
		if err := image.WriteEmpty(in.Base); err != nil {
			return err
		}
	}
	if err := os.Mkdir(in.Dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := r.Prepare(ctx, in, launch.Agent{}); err != nil {
		return err
	}
	console, err := os.Create(in.ConsolePath())
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = console.Close() }()
	defer func() { _ = r.Halt(ctx, in) }()
	return r.run(ctx, in, console, cgroup{}, t.command, false)
}
