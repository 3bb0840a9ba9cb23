package launch

import (
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// Where an agent keeps its files.
const (
	// AgentDir is the usual directory of an agent.
	AgentDir = "/var/lib/croft"

	// AgentFile, in an agent's directory, holds the JSON of its Agent.
	AgentFile = "agent.json"

	// ContainersDir, in an agent's directory, has a directory for each type of container that the
	// agent runs.
	ContainersDir = "containers"
)

// Agent is what an agent must be told so that it can join its controller.
type Agent struct {
	// Controller is the controller to join.
	Controller Controller `json:"controller"`

	// Model and Machine say whose agent this is.
	Model   model.UUID `json:"model"`
	Machine machine.ID `json:"machine"`

	// JoinSecret proves that to the controller. It is good for one agent, and only while the token
	// of the attempt that started the instance is the machine's current one.
	JoinSecret string `json:"join_secret"`

	// Proxy is how the agent's host reaches the controller. It is the zero value for no proxy.
	Proxy Proxy `json:"proxy,omitzero"`
}

// Proxy has the values of the environment variables HTTPS_PROXY and NO_PROXY.
type Proxy struct {
	// URL is the address of the proxy.
	URL string `json:"url"`

	// Except lists the hosts that are dialled directly.
	Except string `json:"except,omitempty"`
}
