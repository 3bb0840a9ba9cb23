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
	Machine machine.ID

	// Name is a host name for the instance. Every attempt for a machine has the
	// same, so a name in a space that instances share must include the Token.
	Name string

	// Pool is the machine's distribution group, or "" for that of the model.
	Pool string

	Token instance.Token

	// Tags must be stored with the instance, as part of its creation.
	Tags instance.Tags

	// Zone and InstanceType are the choice for this attempt, or "" for any.
	Zone         string
	InstanceType string

	Constraints constraints.Value

	// Base is the image to start, or "" for the cloud's default.
	Base        string
	ImageStream string

	// Agent is what the instance's agent must be told. Most clouds only pass on
	// its UserData.
	Agent Agent
}

// Agent is what an agent needs to join. Its JSON is the file AgentFile.
type Agent struct {
	Controller Controller `json:"controller"`
	Model      model.UUID `json:"model"`
	Machine    machine.ID `json:"machine"`

	// JoinSecret is good for one agent, while the attempt's token is current.
	JoinSecret string `json:"join_secret"`
}

// In an agent's directory, AgentFile holds its Agent, and ContainersDir has a
// directory for each type of container that it runs.
const (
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

// Binary is the agent for one system and architecture, as Go names them.
type Binary struct {
	OS     string
	Arch   string
	SHA256 string
}

// BinaryPath is where a controller serves a Binary, followed by its SHA256.
const BinaryPath = "/agent/"
