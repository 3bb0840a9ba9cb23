package environs

import (
	"path/filepath"

	"github.com/croftworks/croft/core/model"
)

// Description describes a type of cloud.
type Description struct {
	// Type is the name that users give to --type. A container type has only lower-case letters.
	Type model.CloudType

	// Settings lists the settings that a cloud of the type may have.
	Settings []Setting

	// OpenSettings allows a cloud to have settings that Settings does not list.
	OpenSettings bool

	// Containers says that the type is also a container type: any machine can use it to run
	// containers of its own.
	Containers bool

	// LimitsProcesses says that the type enforces the constraint pids. Any other type is given no
	// machine that has it.
	LimitsProcesses bool

	// Local says that all instances of the type live in [OpenParams.Dir] on one host. Croft
	// destroys them when it gives that directory up.
	Local bool

	// OnHost reports whether a cloud with the given settings can be reached from only one host.
	// That always holds for a Local type. For other types, nil means that every host can reach
	// the cloud.
	OnHost func(model.Settings) bool

	// ReusesHosts says that an instance may find what an earlier one has left, so no user may claim one.
	ReusesHosts bool

	// Blind says that the type lists instances from records of its own, and does not ask the
	// cloud. Such a list cannot show whether another credential leads to the same instances.
	Blind bool

	// Remote reports whether the instances of a cloud with the given settings are unable to reach
	// a controller that listens only on loopback. Nil means that they can always reach it.
	Remote func(model.Settings) bool
}

// Dir returns the type's own directory, given the directory that holds those of all types.
func (d Description) Dir(parent string) string {
	return filepath.Join(parent, string(d.Type))
}

// Setting describes one of a cloud's settings.
type Setting struct {
	// Name is the setting's key. A name that ends in ".KEY" stands for a family of settings:
	// "var.KEY" allows "var.size", "var.image" and so on.
	Name string

	// Doc says in a few words what the setting means.
	Doc string

	// Required says that every cloud of the type must have the setting.
	Required bool

	// Default tells people what holds without the setting. Croft does not use it as a value.
	Default string

	// Fixed says that the setting decides where instances live. It therefore cannot change while
	// the cloud has any instance.
	Fixed bool

	// Overridable says that a pool or a machine may give the setting a value of its own.
	Overridable bool

	// AdminOnly says that only an admin may do so, since the value reaches into the host.
	AdminOnly bool

	// Refers says what kind of thing the value names. It is empty for most settings.
	Refers Referent
}

// Referent is a kind of thing that the value of a setting can name, and that Croft must treat
// specially.
type Referent string

// The kinds of thing that a setting can name.
const (
	// Program and File are paths on the controller's host. The command line makes a relative path
	// absolute.
	Program Referent = "program"
	File    Referent = "file"

	// Template is the name of a template, which cannot be removed while a cloud names it.
	Template Referent = "template"
)
