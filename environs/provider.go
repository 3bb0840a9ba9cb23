package environs

import (
	"path/filepath"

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

	// Open returns a broker for one owner. It refuses settings that make no
	// sense, and leaves calling the cloud to the broker's methods.
	Open(params OpenParams) (Environ, error)
}

// Environ is a broker that follows its config.
type Environ interface {
	InstanceBroker

	// SetConfig applies to the calls that begin after it.
	SetConfig(config Config) error
}

// Config is what can change while an environ is open.
type Config struct {
	// Settings and Secrets are those of the cloud. As a container type, a
	// provider has none.
	Settings model.Settings
	Secrets  model.Secrets

	// PlainKeys are those of Secrets that the user has marked as no secrets, for Secrets.Split.
	PlainKeys []string

	// Model is the config of the model.
	Model config.Config
}

// OpenParams are what an environ is opened with.
type OpenParams struct {
	Config

	// Owner are the tags that mark the instances which the environ is asked about.
	Owner instance.Tags

	// Dir is a private directory for all environs of the type on this host. It
	// may not exist yet. An agent that is uninstalled destroys its containers of
	// each type that has made it.
	Dir string

	// AgentBinary returns the path of the agent for a platform, for a broker that
	// has no need of user data. A machine has only the one for its own.
	AgentBinary func(launch.Platform) (string, error)

	// Logger writes to the agent's log. It masks no secret.
	Logger loggo.Logger
}

// Description describes a type of cloud.
type Description struct {
	// Type is what users give to --type. For a container type it has only lower-case letters.
	Type model.CloudType

	// Settings are those that a cloud of the type may have.
	Settings []Setting

	// OpenSettings allows settings besides those that are listed.
	OpenSettings bool

	// Containers says that any machine can run the type for its containers.
	Containers bool

	// Local says that an environ has only the instances that it keeps in its Dir.
	// They are destroyed when that directory is given up.
	Local bool

	// OnHost reports whether, with these settings, only one host can reach the cloud,
	// as is so for any that is Local. Nil says that every host can.
	OnHost func(model.Settings) bool

	// Blind says that its list is a record of its own, and so cannot show whether
	// another credential leads to the same instances.
	Blind bool

	// Remote reports whether, with these settings, its instances cannot reach a
	// controller on loopback. Nil says that they always can.
	Remote func(model.Settings) bool
}

// Setting describes one of a cloud's settings.
type Setting struct {
	// Name may end in ".KEY", which stands for any key.
	Name string

	// Doc says in a few words what it means, and Required that a cloud must have it.
	Doc      string
	Required bool

	// Default says, for people, what holds without the setting.
	Default string

	// Fixed says that the setting decides where instances live, and so cannot
	// change while there are any.
	Fixed bool

	// Overridable says that a pool's settings may have it.
	Overridable bool

	// Refers says what its value names, if Croft must know.
	Refers Referent
}

// Referent is what the value of a setting names, if Croft must know.
type Referent string

// The referents.
const (
	// Program and File are on the controller's host. The command line makes a
	// relative path absolute.
	Program Referent = "program"
	File    Referent = "file"

	// Template cannot be removed while the cloud names it.
	Template Referent = "template"
)

// Dir returns the type's own directory below that of all types.
func (d Description) Dir(parent string) string {
	return filepath.Join(parent, string(d.Type))
}

// Providers are the types of cloud that a binary has.
type Providers []Provider

// Cloud returns the provider of a type of cloud.
func (p Providers) Cloud(t model.CloudType) (Provider, error) {
	return p.find("cloud", t, func(Description) bool { return true })
}

// Container returns the provider of a type of container.
func (p Providers) Container(t machine.ContainerType) (Provider, error) {
	return p.find("container", model.CloudType(t), func(d Description) bool { return d.Containers })
}

func (p Providers) find(what string, t model.CloudType, fits func(Description) bool) (Provider, error) {
	var known []model.CloudType
	for _, provider := range p {
		if d := provider.Describe(); fits(d) {
			if d.Type == t {
				return provider, nil
			}
			known = append(known, d.Type)
		}
	}
	return nil, errors.WithType(errors.Errorf("unknown %s type %q; %s", what, t, text.Suggest(string(t), known)), errors.NotValid)
}
