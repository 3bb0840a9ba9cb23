package stack

import (
	"github.com/croftworks/croft/core/instance"
)

// CloudType is the type of the clouds whose instances are stacks, and TemplateSetting the setting that names their template.
const (
	CloudType       = "terraform"
	TemplateSetting = "template"
)

// Instance is in the settings of a stack that is an instance of its model's cloud. Its
// one machine is a provisioner's, and its credential is that of the cloud.
type Instance struct {
	Tags instance.Tags `json:"tags"`
	Zone string        `json:"zone,omitempty"`

	UserData   string `json:"user_data"`
	JoinSecret string `json:"join_secret"`
}

// NameFor returns the id of the instance with a token, which is its stack's name.
func NameFor(token instance.Token) instance.ID { return instance.ID("croft-" + token) }
