package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/containers"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/programs"
	"github.com/croftworks/croft/worker/logging"
	"github.com/croftworks/croft/worker/logship"
	"github.com/croftworks/croft/worker/machiner"
	"github.com/croftworks/croft/worker/provisioner"
	"github.com/croftworks/croft/worker/scripts"
	"github.com/croftworks/croft/worker/shell"
	"github.com/croftworks/croft/worker/supervisor"
	"github.com/croftworks/croft/worker/upgrader"
)

// The files in a machine agent's directory, besides those that launch names.
const (
	credentialFile = "credential"
	agentLock      = "agent.lock"
	logFile        = "agent.log"
)

// lookInterval is how often an agent looks for its busy file, and for new lines of its log.
const lookInterval = 500 * time.Millisecond

// farewellPatience is how long an agent that has uninstalled itself tries to say so.
const farewellPatience = 30 * time.Second

// MachineConfig is what a machine agent needs.
type MachineConfig struct {
	// Dir is the agent's directory, which has launch.AgentFile.
	Dir string

	Providers environs.Providers

	// Executable is the agent for the machine's containers.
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

func (c MachineConfig) readAgent() (agent launch.Agent, err error) {
	data, err := os.ReadFile(filepath.Join(c.Dir, launch.AgentFile))
	if err == nil {
		err = json.Unmarshal(data, &agent)
	}
	if err == nil {
		_, err = machine.ParseID(string(agent.Machine))
	}
	return agent, errors.Annotatef(err, "%s is not an agent's directory", c.Dir)
}

func (c MachineConfig) writeAgent(agent launch.Agent) error {
	return durable.WriteJSON(filepath.Join(c.Dir, launch.AgentFile), agent)
}

func (c MachineConfig) containersDir() string {
	return filepath.Join(c.Dir, launch.ContainersDir)
}

func (c MachineConfig) agentBinary(platform launch.Platform) (string, error) {
	if platform != launch.Here() {
		return "", errors.Errorf("the host has an agent only for %s, and not for %s", launch.Here(), platform)
	}
	return c.Executable, nil
}

// Machine is the machine agent.
type Machine struct {
	catacomb catacomb.Catacomb
	config   MachineConfig
	agent    launch.Agent
	logs     *loggo.Context
	engine   *engine.Engine
}

// StartMachine starts a machine agent.
func StartMachine(config MachineConfig) (*Machine, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	agent, err := config.readAgent()
	if err != nil {
		return nil, err
	}
	lock, err := lockfile.Acquire(filepath.Join(config.Dir, agentLock))
	if err != nil {
		return nil, errors.Annotatef(err, "cannot run another agent in %s", config.Dir)
	}
	useProxy(agent.Proxy)
	syscall.Umask(0o022) // for its scripts, whoever installed it
	m := &Machine{config: config, agent: agent, logs: textLogs.newLogs(bounded(config.Log), "machine "+string(agent.Machine))}
	_ = m.logs.AddWriter("spool", loggo.NewSimpleWriter(scripts.Dir(config.Dir).Spool().NewWriter(work.Agent), func(e loggo.Entry) string {
		return e.Level.String() + " " + e.Message
	}))
	if m.engine, err = engine.New(m.logs.GetLogger("croft.engine")); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return m, loop.Start(&m.catacomb, func(ctx context.Context) error {
		defer func() { _ = lock.Close() }()
		defer context.AfterFunc(ctx, m.engine.Kill)()
		if err := dependency.Install(m.engine, m.manifolds()); err != nil {
			_ = worker.Stop(m.engine)
			return errors.Trace(err)
		}
		economize(ctx)
		return m.engine.Wait()
	})
}

// Kill asks the agent to stop. The machine's containers keep running.
func (m *Machine) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the agent has stopped.
func (m *Machine) Wait() error { return m.catacomb.Wait() }

func (m *Machine) manifolds() dependency.Manifolds {
	const connection = "api-connection"
	dir := scripts.Dir(m.config.Dir)
	log := logship.NewOutbox(dir.Spool())
	return dependency.Manifolds{
		connection: engine.Alone(m.connect),
		"machiner": engine.Using(connection, func(conn *agentclient.Connection) (*machiner.Machiner, error) {
			return machiner.New(machiner.Config{
				Backend: conn, Version: m.config.Version, Poll: lookInterval,
				Host: scripts.NewHost(dir, m.config.Executable, "agent", "mind", "--dir", m.config.Dir),
				Stop: func(ctx context.Context, uninstall bool, tell func(context.Context) error) error {
					_ = log.Ship(ctx, conn) // no machine stays for the sake of its log
					if uninstall {
						return m.uninstall(ctx, tell)
					}
					return tell(ctx)
				},
			})
		}),
		"log-shipper": engine.Using(connection, func(conn *agentclient.Connection) (*logship.Shipper, error) {
			return logship.New(logship.Config{Backend: conn, Cargo: log, Interval: lookInterval})
		}),
		"shell": engine.Using(connection, func(conn *agentclient.Connection) (*shell.Shell, error) {
			return shell.New(shell.Config{Backend: conn, Place: dir, Logger: m.logs.GetLogger("croft.shell")})
		}),
		"logging": engine.Using(connection, func(conn *agentclient.Connection) (*logging.Follower, error) {
			return logging.New(logging.Config{Backend: conn, Logs: m.logs})
		}),
		"upgrader":          engine.Using(connection, m.newUpgrader),
		"container-manager": engine.Using(connection, m.newContainerManager),
	}
}

func (m *Machine) connect() (*agentclient.Connection, error) {
	// The credential is on disk before the controller hears of it, so no crash can
	// use up the join secret for nothing.
	credential, err := readOrCreate(filepath.Join(m.config.Dir, credentialFile), func() ([]byte, error) { return []byte(rand.Text()), nil })
	if err != nil {
		return nil, errors.Annotate(err, "cannot store the agent's credential")
	}
	return agentclient.New(agentclient.Config{
		Agent: m.agent, Version: m.config.Version, Credential: string(credential), Logger: m.logs.GetLogger("croft.connection"),
		Moved:  m.saveAddresses,
		Report: func() report.Worker { return describe(m.agent.Machine.Tag().String(), m.engine) },
	})
}

func (m *Machine) saveAddresses(addresses []string) error {
	agent := m.agent
	agent.Controller.Addresses = addresses
	return m.config.writeAgent(agent)
}

// uninstall takes the agent off its host, and ends it once the controller has been told.
// Its files go first, so that the host is free by the time that the machine is gone.
func (m *Machine) uninstall(ctx context.Context, tell func(context.Context) error) error {
	if err := m.config.erase(ctx, m.agent); err != nil {
		return err
	}
	defer m.Kill()
	ctx, cancel := context.WithTimeout(ctx, farewellPatience)
	defer cancel()
	return tell(ctx)
}

func (m *Machine) newUpgrader(conn *agentclient.Connection) (*upgrader.Upgrader, error) {
	return upgrader.New(upgrader.Config{
		Backend: conn, Dir: programs.Dir(m.config.Dir), Executable: m.config.Executable, Restart: m.Kill,
		Supervised: func() bool {
			pid, _ := lockfile.Holder(filepath.Join(m.config.Dir, supervisor.Lock))
			return pid != 0
		},
	})
}

func (m *Machine) newContainerManager(conn *agentclient.Connection) (*containers.Manager, error) {
	return containers.NewManager(containers.Config{
		Backend: conn, Logger: m.logs.GetLogger("croft.engine"),
		NewProvisioner: func(kind machine.ContainerType) (worker.Worker, error) {
			return provisioner.NewContainerProvisioner(provisioner.Config{
				Agent: m.agent.Machine.Tag(), Backend: conn.Provisioner(kind), Providers: m.config.Providers,
				Dir: m.config.containersDir(), AgentBinary: m.config.agentBinary, Logger: m.logs.GetLogger("croft.provisioner"),
			}, kind)
		},
	})
}
