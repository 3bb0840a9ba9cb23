package stack

import (
	"github.com/croftworks/croft/core/instance"
)

// One type of cloud starts each of its instances by applying a template in a stack of its own.
const (
	// CloudType is the name of that type of cloud.
	CloudType = "terraform"

	// TemplateSetting is the setting in which such a cloud names its template.
	TemplateSetting = "template"
)

// Instance is in the settings of a stack that a cloud has made to be one of its instances. Such a
// stack has one machine, which belongs to the model's provisioner, and uses the cloud's credential.
type Instance struct {
	// Tags and Zone are as the provisioner asked for them.
	Tags instance.Tags `json:"tags"`
	Zone string        `json:"zone,omitempty"`

	// UserData is the script that installs the machine's agent. It has the JoinSecret in it.
	UserData   string `json:"user_data"`
	JoinSecret string `json:"join_secret"`
}

// NameFor returns the id of the instance that the attempt with a token starts. That id is also the
// name of the instance's stack.
func NameFor(token instance.Token) instance.ID {
	return instance.ID("croft-" + token)
}
