// Package launch holds all that a cloud needs to start an instance whose agent
// will join.
package launch

import (
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// Params describe one instance to start. Two calls with the same Token have the
// same Params.
type Params struct {
	// Machine is the one that the instance is for.
	Machine machine.ID

	// Name is a host name for the instance. Every attempt for a machine has the
	// same, so a name in a space that instances share must include the Token.
	Name string

	// Pool is the machine's distribution group, or "" for that of the model.
	Pool string

	// Token names this attempt. It is among the Tags too.
	Token instance.Token

	// Tags must be stored with the instance, as part of its creation.
	Tags instance.Tags

	// Zone and InstanceType are the choice for this attempt, or "" for any.
	Zone         string
	InstanceType string

	// Constraints are the hardware that the instance must have.
	Constraints constraints.Value

	// Base is the image to start, or "" for the cloud's default.
	Base string

	// ImageStream is the model config image-stream.
	ImageStream string

	// Settings take the place of the cloud's own. They are all Overridable.
	Settings machine.Overrides

	// Agent is what the instance's agent must be told. Most clouds only pass on
	// its UserData.
	Agent Agent
}

// Agent is what an agent needs to join. Its JSON is the file AgentFile.
type Agent struct {
	// Controller is where it joins, as the agent of Machine in Model.
	Controller Controller `json:"controller"`
	Model      model.UUID `json:"model"`
	Machine    machine.ID `json:"machine"`

	// JoinSecret is good for one agent, while the attempt's token is current.
	JoinSecret string `json:"join_secret"`

	// Proxy is how the agent's host reaches the controller, if not directly.
	Proxy Proxy `json:"proxy,omitzero"`
}

// Proxy has the values of the variables HTTPS_PROXY and NO_PROXY.
type Proxy struct {
	// URL is the proxy's, and Except lists the hosts that are dialled directly.
	URL    string `json:"url"`
	Except string `json:"except,omitempty"`
}

// AgentDir is the usual directory of an agent. In any such, AgentFile holds its Agent,
// and ContainersDir has a directory for each type of container that it runs.
const (
	AgentDir      = "/var/lib/croft"
	AgentFile     = "agent.json"
	ContainersDir = "containers"
)

// Controller is how an agent finds its controller and knows it.
type Controller struct {
	// Addresses are HOST:PORT pairs, to be tried in order.
	Addresses []string `json:"addresses"`

	// CACert is the controller's certificate authority, in PEM.
	CACert string `json:"ca_cert"`

	// Binaries are the agents that the controller serves.
	Binaries []Binary `json:"-"`
}
