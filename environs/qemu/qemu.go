// Package qemu is the cloud and container type whose instance is a virtual machine that QEMU runs on this
// host. It needs no root. It is not offered to other programs.
//
// The broker, which keeps the instances' records, is that of environs/internal/local. This package is its
// local.Runtime. Begin reading at Prepare in prepare.go, and at Boot in boot.go. An instance's directory has:
//
//	base.raw     a hard link to its image, which is never written
//	digest       the checksum of that image, if it was downloaded
//	disk.qcow2   the overlay that has all that the machine has written
//	seed/        what cloud-init reads, which QEMU shows as a disk
//	open.json    what is open to its private network
//	subnet.json  the subnet that the machine has been told
//	qemu.pid     a file that QEMU holds locked, as its gateway does gateway.lock
package qemu

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/qemu/internal/diskimage"
	"github.com/croftworks/croft/internal/privatenet"
)

// These are for a machine that has no base, or no such constraint.
const (
	defaultBase     = "debian@13"
	defaultCores    = 1
	defaultMem      = 1024 * constraints.MiB
	defaultRootDisk = 20 * 1024 * constraints.MiB
)

// minMem is what a stock cloud image needs to boot.
const minMem = 256 * constraints.MiB

// Provider is the type "qemu".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: "qemu", Containers: true, Local: true, Settings: settingDescriptions}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	r := &qemuRuntime{agentBinary: params.AgentBinary, images: diskimage.Store{Dir: filepath.Join(params.Dir, "images")}}
	e := &environ{Broker: local.NewBroker(params.Dir, r), dir: params.Dir, runtime: r, logger: params.Logger}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ adds the cloud's settings, the consoles and the removal of unused images to a local broker.
type environ struct {
	*local.Broker
	dir     string
	runtime *qemuRuntime
	logger  loggo.Logger
}

// qemuRuntime is the local.Runtime that runs each instance as a virtual machine.
type qemuRuntime struct {
	agentBinary func(launch.Platform) (string, error)
	images      diskimage.Store

	// config is replaced as a whole when it changes.
	config atomic.Pointer[environs.Config]
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	if _, err := parseSettings(machine.Overrides(config.Settings)); err != nil {
		return err
	}
	e.runtime.config.Store(&config)
	return nil
}

// effectiveSettings returns the cloud's settings, with a machine's overrides on top.
func (r *qemuRuntime) effectiveSettings(overrides machine.Overrides) machine.Overrides {
	return machine.Overrides(r.config.Load().Settings.With(overrides))
}

// Check implements local.Runtime.
func (r *qemuRuntime) Check(spec machine.Spec) error {
	if mem := spec.Constraints.Mem; mem != 0 && mem < minMem {
		return errors.Errorf("mem=%v is too little for a virtual machine; give at least %v", mem, minMem)
	}
	if _, err := parseSettings(r.effectiveSettings(spec.Settings)); err != nil {
		return err
	}
	return diskimage.CheckBase(cmp.Or(spec.Base, defaultBase))
}

// Verify implements environs.Verifier.
func (e *environ) Verify(context.Context) error {
	cloudSettings, err := parseSettings(e.runtime.effectiveSettings(nil))
	if err != nil {
		return err
	}
	return cloudSettings.checkHost()
}

// StartInstance implements environs.InstanceBroker. The broker records the effective settings with
// the instance, which therefore keeps them when the cloud's settings change.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	if err := checkBaseIsNoMachines(params.Base, filepath.Dir(e.dir)); err != nil {
		return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
	}
	params.Base = cmp.Or(params.Base, defaultBase)
	params.Settings = e.runtime.effectiveSettings(params.Settings)
	privatenet.AllowAlso(params.Settings, params.Reaches)

	started, err := e.Broker.StartInstance(ctx, params)
	if err != nil {
		return instance.Instance{}, err
	}
	started.Image = e.imageDigest(started.ID)
	return started, nil
}

// Instances implements environs.InstanceBroker. Every sweep calls it, so it also removes unused images,
// and looks after the gateways.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	if err := e.runtime.images.RemoveUnused(); err != nil {
		e.logger.Warningf("cannot remove an image that nothing uses: %v", err)
	}
	all, err := e.Broker.Instances(ctx)
	for i, inst := range all {
		all[i].Image = e.imageDigest(inst.ID)
		if inst.Power == instance.On {
			_ = e.IfRunning(ctx, inst.ID, reportLostGateway) // If this fails, the next sweep tries again.
		}
	}
	return all, err
}

func (e *environ) imageDigest(id instance.ID) string {
	digest, _ := os.ReadFile(digestFile(filepath.Join(e.dir, string(id)))) // An unfinished instance has none.
	return string(digest)
}

// Console implements environs.ConsoleReader.
func (e *environ) Console(_ context.Context, id instance.ID) (string, error) {
	lines, _, err := e.ReadConsole(id, 0)
	return lines, err
}

// ConsoleAfter implements environs.ConsoleFollower.
func (e *environ) ConsoleAfter(_ context.Context, id instance.ID, offset int64) (string, int64, error) {
	return e.ReadConsole(id, offset)
}
