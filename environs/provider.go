package environs

import (
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// Provider is a type of cloud.
type Provider interface {
	// Describe returns what is the same for every cloud of the type.
	Describe() Description

	// Open returns an environ for the instances of one owner. Open refuses settings that make no
	// sense, but must not call the cloud: only the environ's methods do.
	Open(params OpenParams) (Environ, error)
}

// Environ is an open cloud: a broker whose config can be changed while it is in use.
type Environ interface {
	InstanceBroker

	// SetConfig replaces the config, for the calls that begin after SetConfig has returned.
	SetConfig(config Config) error
}

// Config is what can change while an environ is open.
type Config struct {
	// Settings are the cloud's settings, and Secrets are the keys of its credential. Both are
	// empty when the provider is opened for the containers of a machine.
	Settings model.Settings
	Secrets  model.Secrets

	// PlainKeys names the keys of Secrets that the user has marked as not secret. Pass it to
	// Secrets.Split, to learn which values must be masked.
	PlainKeys []string

	// Model is the config of the model.
	Model config.Config
}

// OpenParams are what an environ is opened with.
type OpenParams struct {
	Config

	// Owner has the tags that mark the instances which this environ manages.
	Owner instance.Tags

	// Dir is a private directory, which all environs of the type on this host share. It may not
	// exist yet. A container type must create Dir before it creates a container: an agent that is
	// uninstalled looks for its containers only with the types whose Dir exists.
	Dir string

	// AgentBinary returns the path of the agent's program for a platform. It is for a broker that
	// installs the agent itself, and not through user data. On a machine, only the agent for the
	// machine's own platform is available.
	AgentBinary func(launch.Platform) (string, error)

	// Logger writes to the agent's log. It does not mask secrets.
	Logger loggo.Logger
}

// Providers are the types of cloud that a binary has.
type Providers []Provider

// Cloud returns the provider of a type of cloud.
func (p Providers) Cloud(cloudType model.CloudType) (Provider, error) {
	return p.find("cloud", cloudType)
}

// Container returns the provider of a type of container.
func (p Providers) Container(containerType machine.ContainerType) (Provider, error) {
	var containerProviders Providers
	for _, provider := range p {
		if provider.Describe().Containers {
			containerProviders = append(containerProviders, provider)
		}
	}
	return containerProviders.find("container", model.CloudType(containerType))
}

// find returns the provider of a type. The noun, "cloud" or "container", is for the error.
func (p Providers) find(noun string, wanted model.CloudType) (Provider, error) {
	var knownTypes []model.CloudType
	for _, provider := range p {
		providerType := provider.Describe().Type
		if providerType == wanted {
			return provider, nil
		}
		knownTypes = append(knownTypes, providerType)
	}

	err := errors.Errorf("unknown %s type %q; %s", noun, wanted, text.Suggest(string(wanted), knownTypes))
	return nil, errors.WithType(err, errors.NotValid)
}
