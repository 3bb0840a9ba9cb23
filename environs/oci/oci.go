// Package oci is the cloud and container type whose instance is a container
// that runc runs on this host, as root or rootless.
//
// It is not offered to other programs.
package oci

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
)

// Provider is the type "oci".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type: "oci", Containers: true, Local: true,
		Remote: func(s model.Settings) bool { return s["network"] == "bridge" },
		Settings: []environs.Setting{
			{Name: "network", Doc: "host, or bridge for an address of its own", Default: "host", Overridable: true},
			{Name: "subnet", Doc: "the addresses of the bridge", Default: hostSubnet + ", and " + nestedSubnet + " in an oci machine", Overridable: true},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	r := &runtime{agentBinary: params.AgentBinary, user: currentUser()}
	e := &environ{Broker: local.NewBroker(params.Dir, r), runtime: r, logger: params.Logger}
	r.images = image.Store{Dir: filepath.Join(params.Dir, "images"), Own: r.user.own, Exists: func(id string) bool { return e.Has(instance.ID(id)) }}
	return e, e.SetConfig(params.Config)
}

// An environ adds settings and images to a local broker.
type environ struct {
	*local.Broker
	runtime *runtime
	logger  loggo.Logger
}

type runtime struct {
	agentBinary func(launch.Platform) (string, error)
	user        user
	images      image.Store
	libraries   libraryCache
	config      atomic.Pointer[config]
}

type config struct {
	environs.Config
	logins image.Logins
}

func (e *environ) SetConfig(given environs.Config) error {
	logins, err := image.ParseLogins(given.Secrets)
	if err != nil {
		return err
	}
	e.runtime.config.Store(&config{Config: given, logins: logins})
	_, err = parseNetwork(machine.Overrides(given.Settings), e.runtime.user)
	return err
}

// settings returns all that hold for a machine. An instance keeps those that it began with.
func (r *runtime) settings(overrides machine.Overrides) machine.Overrides {
	return machine.Overrides(r.config.Load().Settings.With(overrides))
}

func (r *runtime) Check(base string, overrides machine.Overrides) error {
	n, err := parseNetwork(r.settings(overrides), r.user)
	if err == nil && !n.bridged() && overrides["subnet"] != "" {
		err = errors.New("a subnet is for network=bridge")
	}
	if err != nil || base == "" || base == local.HostBase {
		return err
	}
	return image.Check(base)
}

// Verify implements environs.Verifier.
func (e *environ) Verify(context.Context) error {
	if _, err := findRunc(); err != nil {
		return errors.Errorf("%v; install it, or use the type process", err)
	}
	if n, _ := parseNetwork(e.runtime.settings(nil), e.runtime.user); n.bridged() {
		return e.runtime.canBridge(n)
	}
	return nil
}

func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	params.Settings = e.runtime.settings(params.Settings)
	if params.Settings["network"] != "bridge" {
		delete(params.Settings, "subnet") // the cloud's, which this machine has no use for
	}
	return e.Broker.StartInstance(ctx, params)
}

// Instances also collects the images that have been unused since the sweep before.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	if err := e.runtime.images.Collect(e.runtime.config.Load().Model.SweepInterval / 2); err != nil {
		e.logger.Warningf("cannot remove an image that nothing uses: %v", err)
	}
	return e.Broker.Instances(ctx)
}
