// Package preflight checks what a user asks for against the cloud that would have to do it, before
// the request is recorded. So a mistake is refused at once, and does not show later as a machine
// that fails to start.
//
// Begin with Checker. Each file has the checks of one subject: clouds, machines, fleets, forges and
// templates. The checks open an environ of their own, and only read from the cloud. The exception
// is contract.go, which starts and destroys instances for `croft cloud check`.
package preflight

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/internal/cloudcall"
	"github.com/croftworks/croft/state"
)

// cloudTimeout is how long a check waits for a cloud whose answer it cannot do without.
const cloudTimeout = time.Minute

// Binaries is what the checks need of the controller's store of agent binaries.
type Binaries interface {
	// Current returns the agents that new machines get, one for each platform.
	Current() ([]launch.Binary, error)

	// Path returns the file of the current agent for a platform.
	Path(launch.Platform) (string, error)

	// Static is false if the agent for this host's platform needs this host's libraries.
	Static() bool
}

// Checker checks requests against clouds. All its fields must be set.
type Checker struct {
	State *state.State

	// Providers, InstancesDir and Binaries are the same as the provisioners have.
	Providers    environs.Providers
	InstancesDir string
	Binaries     Binaries

	Forges *forge.Opener

	// AgentAddresses returns the addresses that agents are told to dial.
	AgentAddresses func() []string

	// CallerIsAdmin takes the context of a user's request.
	CallerIsAdmin func(context.Context) bool

	Logger loggo.Logger
}

// isOnAnotherController reports whether only another controller can reach a cloud.
func (c *Checker) isOnAnotherController(cloud inventory.Cloud) bool {
	return cloud.Controller != "" && cloud.Controller != c.State.Name()
}

// An openCloud is an environ that was opened for a check.
type openCloud struct {
	environ environs.Environ

	// secretValues are the values of the cloud's credential that must not reach a user.
	secretValues []string
}

// scrub returns the message of an error from the cloud, without the cloud's secrets.
func (o openCloud) scrub(err error) string {
	return launch.Scrub(err.Error(), o.secretValues...)
}

// listInstances may return instances beside an error of the type *environs.Unlisted.
func (o openCloud) listInstances(ctx context.Context) ([]instance.Instance, error) {
	return callCloud(ctx, cloudTimeout, o.environ.Instances)
}

// withoutModel stands for the model when a cloud is opened for its own sake.
func withoutModel() inventory.Model {
	return inventory.Model{Config: config.Default()}
}

// open opens a cloud for a model, with the credential that the cloud names.
func (c *Checker) open(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (openCloud, error) {
	secrets, err := c.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return openCloud{}, err
	}
	return c.openWith(ctx, cloud, secrets, m)
}

// openWith opens a cloud for a model, with the given values for its credential. That does not call
// the cloud yet.
func (c *Checker) openWith(
	ctx context.Context, cloud inventory.Cloud, secrets model.Secrets, m inventory.Model,
) (openCloud, error) {
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil {
		return openCloud{}, err
	}
	plainKeys := c.plainKeys(ctx, cloud)
	secretValues, _ := secrets.Split(plainKeys)
	opened := openCloud{secretValues: secretValues}

	opened.environ, err = provider.Open(environs.OpenParams{
		Config:      environs.Config{Settings: cloud.Settings, Secrets: secrets, PlainKeys: plainKeys, Model: m.Config},
		Owner:       c.ownerTags(m.UUID),
		Dir:         provider.Describe().Dir(c.InstancesDir),
		AgentBinary: c.Binaries.Path,
		Logger:      c.Logger,
	})
	if err != nil {
		return openCloud{}, apierror.Invalid(errors.New(opened.scrub(err)))
	}
	return opened, nil
}

// plainKeys returns the keys of a cloud's credential that a user has marked as not secret.
func (c *Checker) plainKeys(ctx context.Context, cloud inventory.Cloud) []string {
	if cloud.Credential == "" {
		return nil
	}
	// If the keys cannot be read, the only harm is that more is masked than need be.
	keys, _ := c.State.PlainKeys(ctx, cloud.Credential)
	return keys
}

// ownerTags returns the tags of the instances that a model has on its cloud.
func (c *Checker) ownerTags(uuid model.UUID) instance.Tags {
	return provision.OwnerTags(c.State.ControllerUUID(), uuid, machine.CloudOwner)
}

// callCloud makes one call to a cloud, and survives a provider that panics or never returns.
func callCloud[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return cloudcall.Do(ctx, call)
}
