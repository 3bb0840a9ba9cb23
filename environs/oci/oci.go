// Package oci is the cloud and container type whose instance is a container that runc runs on this
// host, as root or rootless.
//
// A container's base is either "host", which shows it the host's own programs read-only, or an
// image. Its network is a private one, a bridge, or the host's.
//
// The broker, which keeps the instances' records, is that of environs/internal/local. This package
// is its local.Runtime. Begin reading at Prepare in files.go, and at Boot and Halt in runc.go.
// An instance's directory has:
//
//	agent/                the agent's own directory
//	layer/files           the files that the container has written
//	image                 a link to the container's image, if it has one
//	disk.img              a disk that has agent/ and layer/ instead, for the constraint root-disk
//	first-id              the first of the host's ids that the container has for itself, if it has any
//	subordinate-ids.json  the ids of a rootless container's users other than root, if it has any
//	open.json             what is open to the container's own network
//	gateway.lock          a file that the network's gateway holds locked, if it has one
//	routed.json           the network, while the host's kernel routes that
//	config.json           the bundle's config, which is written anew at each boot
//	runc/                 runc's state
//
// It is not offered to other programs.
package oci

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/internal/privatenet"
)

// imagesDirName is the directory of the image store, beside the instances' directories.
const imagesDirName = "images"

// Provider is the type "oci".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:            "oci",
		Containers:      true,
		LimitsProcesses: true,
		Local:           true,

		Settings: []environs.Setting{
			{Name: "network", Doc: "private, bridge or host", Default: string(privateNetwork), Overridable: true},
			{Name: "allow", Doc: "HOST:PORT pairs that a private network or a bridge may reach all the same", Overridable: true},
			{
				Name:        "subnet",
				Doc:         "the addresses of a private network or a bridge",
				Default:     "one that the host does not use",
				Overridable: true,
			},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	r := &runcRuntime{agentBinary: params.AgentBinary, privilege: currentPrivilege()}
	broker := local.NewBroker(params.Dir, r)
	r.images = image.Store{
		Dir:             filepath.Join(params.Dir, imagesDirName),
		NewOwners:       r.privilege.sharedIDs().newOwners,
		ContainerExists: func(id string) bool { return broker.MayExist(instance.ID(id)) },
	}

	e := &environ{Broker: broker, dir: params.Dir, runtime: r, logger: params.Logger}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ adds the cloud's settings, and the removal of unused images, to a local broker.
type environ struct {
	*local.Broker
	dir     string
	runtime *runcRuntime
	logger  loggo.Logger
}

// runcRuntime is the local.Runtime that runs each instance as a container, with runc.
type runcRuntime struct {
	agentBinary   func(launch.Platform) (string, error)
	privilege     privilege
	images        image.Store
	runcLibraries libraryCache

	// hasMappedImage is set once tryMappingImage has succeeded.
	hasMappedImage atomic.Bool

	// hasUsedSubordinateIDs is set once usableSubordinateIDs has succeeded.
	hasUsedSubordinateIDs atomic.Bool

	// config is replaced as a whole when it changes.
	config atomic.Pointer[cloudConfig]
}

// A cloudConfig is the cloud's config, with its credential parsed.
type cloudConfig struct {
	environs.Config
	logins image.Logins
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	logins, err := image.ParseLogins(config.Secrets)
	if err != nil {
		return err
	}
	if _, err := parseNetwork(machine.Overrides(config.Settings)); err != nil {
		return err
	}
	e.runtime.config.Store(&cloudConfig{Config: config, logins: logins})
	return nil
}

// effectiveSettings returns the cloud's settings, with a machine's overrides on top.
func (r *runcRuntime) effectiveSettings(overrides machine.Overrides) machine.Overrides {
	return machine.Overrides(r.config.Load().Settings.With(overrides))
}

// Check implements local.Runtime.
func (r *runcRuntime) Check(spec machine.Spec) error {
	overrides := spec.Settings
	containerNetwork, err := parseNetwork(r.effectiveSettings(overrides))
	if err != nil {
		return err
	}
	if overrides["subnet"] != "" && !containerNetwork.isOwn() {
		return errors.New("a subnet is for network=private or network=bridge")
	}
	if overrides["allow"] != "" && !containerNetwork.isOwn() {
		return errors.New("allow is for network=private or network=bridge; leave it out, or give one of those too")
	}
	if spec.Base == "" || spec.Base == local.HostBase {
		return nil
	}
	return image.CheckBase(spec.Base)
}

// Verify implements environs.Verifier.
func (e *environ) Verify(context.Context) error {
	if _, err := findRunc(); err != nil {
		return errors.Errorf("%v; install it, or use the type process", err)
	}
	cloudNetwork, err := parseNetwork(e.runtime.effectiveSettings(nil))
	if err != nil {
		return err
	}
	return cloudNetwork.checkPossible()
}

// StartInstance implements environs.InstanceBroker. The broker records the effective settings with
// the instance, which therefore keeps them when the cloud's settings change.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	params.Settings = e.runtime.effectiveSettings(params.Settings)
	kind := kindForNew(params)
	params.Settings["network"] = string(kind)
	privatenet.AllowAlso(params.Settings, params.Reaches)

	// A setting that the network has no use for can only be the cloud's. Check would take it for the
	// machine's, and refuse it.
	if kind == hostNetwork {
		delete(params.Settings, "subnet")
		delete(params.Settings, "allow")
	}

	started, err := e.Broker.StartInstance(ctx, params)
	if err != nil {
		return instance.Instance{}, err
	}
	started.Image = imageDigest(filepath.Join(e.dir, string(started.ID)))
	return started, nil
}

// Instances implements environs.InstanceBroker. Every sweep calls it, so it also removes the images
// that have been unused since the previous sweep, frees abandoned ids, and mends private networks.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	e.removeUnusedImages()
	releaseAbandonedIDs(e.dir, e.MayExist)

	all, err := e.Broker.Instances(ctx)
	if err != nil {
		return nil, err
	}
	if err := mendRoutedNetworks(ctx, e.dir, all); err != nil {
		e.logger.Warningf("cannot check the filter of the private networks: %v", err)
	}
	e.mendGateways(ctx, all)
	for i, inst := range all {
		all[i].Image = imageDigest(filepath.Join(e.dir, string(inst.ID)))
	}
	return all, nil
}

// removeUnusedImages looks at the store of each range of ids.
func (e *environ) removeUnusedImages() {
	gracePeriod := e.runtime.config.Load().Model.SweepInterval / 2
	entries, _ := os.ReadDir(e.dir) // Without the directory, there are no images.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), imagesDirName) {
			continue
		}
		store := e.runtime.images
		store.Dir = filepath.Join(e.dir, entry.Name())
		if err := store.RemoveUnused(gracePeriod); err != nil {
			e.logger.Warningf("cannot remove an image that nothing uses: %v", err)
		}
	}
}
