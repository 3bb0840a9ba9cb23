package oci

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/internal/remove"
)

// Probe tests whether this host can run containers, by running a short one from a scratch directory
// under dir. The error says why the host cannot.
func Probe(ctx context.Context, dir string) error {
	// Every container has an agent's program mounted. This one does not run it, so any file will
	// do.
	shell := trial{agentBinary: "/bin/sh", command: []string{"/bin/sh", "-c", ":"}}
	return shell.run(ctx, dir)
}

// A trial is one short container. It is made as a machine is, but runs a command and no agent.
type trial struct {
	// agentBinary is the program on the host that the container has at agentPath.
	agentBinary string

	// fromImage makes the container start from an image without files, and not from the base host.
	fromImage bool

	// connects makes the container get a private network, which must lack nothing. The command is not
	// waited for then, and must last until the container is halted.
	connects bool

	command []string
}

// run runs the container from a scratch directory under dir, and leaves nothing behind. It fails
// if the container cannot start, or if its command fails.
func (t trial) run(ctx context.Context, dir string) error {
	if _, err := findRunc(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dir, "probe-")
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = remove.All(scratch) }()

	r := t.newRuntime(scratch)
	inst, err := t.newInstance(scratch)
	if err != nil {
		return err
	}
	if err := r.Prepare(ctx, inst, launch.Agent{}); err != nil {
		return err
	}
	console, err := os.Create(inst.ConsolePath())
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = console.Close() }()

	defer func() { _ = r.Halt(ctx, inst) }()
	options := runOptions{command: t.command, console: console, cgroup: noCgroup, detach: t.connects}
	if err := r.runContainer(ctx, inst, options); err != nil {
		return err
	}
	made, err := r.connect(ctx, inst, console)
	if made.shortfall != "" {
		return errors.New(made.shortfall)
	}
	return err
}

// newRuntime returns a runtime without settings, whose image store is in the scratch directory.
func (t trial) newRuntime(scratch string) *runcRuntime {
	p := currentPrivilege()
	r := &runcRuntime{
		agentBinary: func(launch.Platform) (string, error) { return t.agentBinary, nil },
		privilege:   p,
		images:      image.Store{Dir: filepath.Join(scratch, imagesDirName), NewOwners: p.sharedIDs().newOwners},
	}
	r.config.Store(&cloudConfig{})
	return r
}

// newInstance makes an empty directory for the container, and its image if it has one.
func (t trial) newInstance(scratch string) (local.Instance, error) {
	inst := local.Instance{
		ID:   instance.ID("croft-" + instance.NewToken()),
		Dir:  filepath.Join(scratch, "instance"),
		Name: "probe",
		Base: local.HostBase,
	}
	if t.connects {
		inst.Settings = machine.Overrides{"network": string(privateNetwork)}
	}
	if t.fromImage {
		inst.Base = filepath.Join(scratch, "layout")
		if err := image.WriteEmpty(inst.Base); err != nil {
			return local.Instance{}, err
		}
	}
	if err := os.Mkdir(inst.Dir, 0o700); err != nil {
		return local.Instance{}, errors.Trace(err)
	}
	return inst, nil
}
