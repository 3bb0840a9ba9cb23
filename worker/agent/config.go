package agent

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/localinstances"
)

// The files in a machine agent's directory, besides those that package launch names.
const (
	// credentialFile has the secret that the agent made for itself, and logs in with.
	credentialFile = "credential"

	// lockFile is locked while the agent runs. Its supervisor has a lock of its own.
	lockFile = "agent.lock"

	logFile = "agent.log"
)

// MachineConfig is what a machine agent needs, to run or to be installed.
type MachineConfig struct {
	// Dir is the agent's directory.
	Dir string

	// Providers are the types of container that the machine can run.
	Providers environs.Providers

	// Executable is this program. It is also the agent of the machine's containers.
	Executable string
	Version    string

	Log io.Writer
}

// Validate reports what is missing from the config.
func (c MachineConfig) Validate() error {
	if c.Dir == "" || c.Executable == "" || c.Log == nil {
		return errors.NotValidf("empty Dir, Executable or Log")
	}
	return nil
}

// path returns the path of a file in the agent's directory.
func (c MachineConfig) path(name string) string {
	return filepath.Join(c.Dir, name)
}

// containerHost describes the machine as the host of its containers.
func (c MachineConfig) containerHost() localinstances.Host {
	return localinstances.Host{Dir: c.path(launch.ContainersDir), Executable: c.Executable}
}

// readIdentity reads the file that says which machine this is, and how to reach its controller.
func (c MachineConfig) readIdentity() (launch.Agent, error) {
	identity, err := readIdentityFile(c.path(launch.AgentFile))
	return identity, errors.Annotatef(err, "%s is not an agent's directory", c.Dir)
}

func readIdentityFile(path string) (launch.Agent, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return launch.Agent{}, err
	}
	var identity launch.Agent
	if err := json.Unmarshal(data, &identity); err != nil {
		return launch.Agent{}, err
	}
	if _, err := machine.ParseID(string(identity.Machine)); err != nil {
		return launch.Agent{}, err
	}
	return identity, nil
}

// writeIdentity replaces the file that readIdentity reads.
func (c MachineConfig) writeIdentity(identity launch.Agent) error {
	return durable.WriteJSON(c.path(launch.AgentFile), identity)
}
