package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/worker/internal/programs"
	"github.com/croftworks/croft/worker/scripts"
)

// Install sets up the agent's directory for the machine that input describes, as a launch.Agent in
// JSON, and starts the agent. Installing the same agent again is harmless.
func Install(ctx context.Context, config MachineConfig, input io.Reader) error {
	identity, err := decodeIdentity(input)
	if err != nil {
		return errors.Annotate(err, "the input does not describe an agent")
	}
	if err := prepareDir(ctx, config, identity); err != nil {
		return err
	}
	return Start(ctx, config)
}

// Start starts an installed agent in the background: as a service where there is systemd, and
// otherwise by running its supervisor.
func Start(ctx context.Context, config MachineConfig) error {
	if runsAsService(config) {
		return installService(ctx)
	}
	return StartSupervisor(ctx, config, nil)
}

func decodeIdentity(input io.Reader) (launch.Agent, error) {
	var identity launch.Agent
	if err := json.NewDecoder(input).Decode(&identity); err != nil {
		return launch.Agent{}, err
	}
	if _, err := machine.ParseID(string(identity.Machine)); err != nil {
		return launch.Agent{}, err
	}
	return identity, nil
}

// prepareDir makes the agent's directory, and writes the machine's identity into it.
func prepareDir(ctx context.Context, config MachineConfig, identity launch.Agent) error {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	// Scripts that run as another user must be able to pass through the directory.
	if err := os.Chmod(config.Dir, 0o711); err != nil {
		return errors.Trace(err)
	}

	installed, err := config.readIdentity()
	switch {
	case err != nil:
		// No agent has been installed here.
	case installed.JoinSecret == identity.JoinSecret:
		// This is the same agent, which may have learned new addresses of the controller since.
		identity = installed
	default:
		// The image was made from another machine, whose agent must not run here.
		if err := forgetMachine(ctx, config); err != nil {
			return err
		}
	}

	if proxy := proxyFromEnvironment(); proxy.URL != "" {
		identity.Proxy = proxy
	}
	return config.writeIdentity(identity)
}

// proxyFromEnvironment returns the installer's proxy. It is stored with the agent, since systemd
// would start the agent without these variables.
func proxyFromEnvironment() launch.Proxy {
	return launch.Proxy{
		URL:    cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")),
		Except: cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy")),
	}
}

// forgetMachine stops the agent of the machine that the directory was installed for, and removes
// its credential, the records of its scripts and its upgraded binaries.
func forgetMachine(ctx context.Context, config MachineConfig) error {
	if err := StopSupervisor(ctx, config); err != nil {
		return errors.Trace(err)
	}
	if err := os.RemoveAll(config.path(credentialFile)); err != nil {
		return errors.Trace(err)
	}
	if err := scripts.Dir(config.Dir).Forget(ctx); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(programs.Dir(config.Dir).Forget())
}
