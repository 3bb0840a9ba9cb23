// Package launch holds all that a cloud needs to start an instance whose agent
// will join.
package launch

import (
	"hash/crc32"
	"slices"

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

	// Settings take the place of the cloud's own. They are all Overridable.
	Settings machine.Overrides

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

	// Proxy is how the agent's host reaches the controller, if not directly.
	Proxy Proxy `json:"proxy,omitzero"`
}

// Proxy has the values of the variables HTTPS_PROXY and NO_PROXY.
type Proxy struct {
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

	// Peers are the Addresses of each of the controllers that share a database.
	Peers [][]string `json:"-"`

	// CACert is the controller's certificate authority, in PEM.
	CACert string `json:"ca_cert"`

	// Binaries are the agents that the controller serves.
	Binaries []Binary `json:"-"`
}

// For returns the controller with the addresses in the order for one machine, so
// that agents spread over all peers.
func (c Controller) For(id machine.ID) Controller {
	if len(c.Peers) > 1 {
		first := int(crc32.ChecksumIEEE([]byte(id)) % uint32(len(c.Peers)))
		return c.WithPeers(slices.Concat(c.Peers[first:], c.Peers[:first]))
	}
	return c
}

// WithPeers returns the controller with the addresses of those peers, each once.
func (c Controller) WithPeers(peers [][]string) Controller {
	c.Peers, c.Addresses = peers, nil
	for _, address := range slices.Concat(peers...) {
		if !slices.Contains(c.Addresses, address) {
			c.Addresses = append(c.Addresses, address)
		}
	}
	return c
}

// UninstallByHand tells a user how to free a host that the controller cannot.
const UninstallByHand = "on the host, run: sudo " + AgentDir + "/croft agent uninstall"
