package agent

import (
	"context"
	"crypto/rand"
	"runtime"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/worker/containers"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/limits"
	"github.com/croftworks/croft/worker/internal/privatefile"
	"github.com/croftworks/croft/worker/internal/programs"
	"github.com/croftworks/croft/worker/logging"
	"github.com/croftworks/croft/worker/logship"
	"github.com/croftworks/croft/worker/machiner"
	"github.com/croftworks/croft/worker/provisioner"
	"github.com/croftworks/croft/worker/scripts"
	"github.com/croftworks/croft/worker/shell"
	"github.com/croftworks/croft/worker/upgrader"
)

const (
	// connectionWorker names the worker that all the others use as their backend.
	connectionWorker = "api-connection"

	// pollInterval is how often an agent looks for its busy file, and for new lines of its log.
	pollInterval = 500 * time.Millisecond

	// lastReportTimeout is how long an agent that has uninstalled itself tries to say so.
	lastReportTimeout = 30 * time.Second
)

// manifolds lists the agent's workers, by the names that `croft machine report` shows.
func (m *Machine) manifolds() dependency.Manifolds {
	// The log shipper and the machiner share the outbox, since the machiner sends the last lines.
	outbox := logship.NewOutbox(scripts.Dir(m.config.Dir).Spool())
	// The watch outlives a machiner, so that a restart of that worker misses nothing.
	watch := limits.NewWatch(m.config.Dir)
	newMachiner := func(conn *agentclient.Connection) (*machiner.Machiner, error) {
		return m.newMachiner(conn, outbox, watch)
	}
	newLogShipper := func(conn *agentclient.Connection) (*logship.Shipper, error) {
		return logship.New(logship.Config{Backend: conn, Outbox: outbox, Interval: pollInterval})
	}

	return dependency.Manifolds{
		connectionWorker:    engine.Standalone(m.newConnection),
		"machiner":          engine.DependingOn(connectionWorker, newMachiner),
		"log-shipper":       engine.DependingOn(connectionWorker, newLogShipper),
		"shell":             engine.DependingOn(connectionWorker, m.newShell),
		"logging":           engine.DependingOn(connectionWorker, m.newLoggingFollower),
		"upgrader":          engine.DependingOn(connectionWorker, m.newUpgrader),
		"container-manager": engine.DependingOn(connectionWorker, m.newContainerManager),
	}
}

func (m *Machine) newConnection() (*agentclient.Connection, error) {
	// The credential is on disk before the controller hears of it. Otherwise a crash could use up
	// the join secret for a credential that the agent no longer has.
	newCredential := func() ([]byte, error) { return []byte(rand.Text()), nil }
	credential, err := privatefile.ReadOrCreate(m.config.path(credentialFile), newCredential)
	if err != nil {
		return nil, errors.Annotate(err, "cannot store the agent's credential")
	}

	return agentclient.New(agentclient.Config{
		Agent:            m.identity,
		Version:          m.config.Version,
		Credential:       string(credential),
		AddressesChanged: m.saveControllerAddresses,
		Report:           m.describeWorkers,
		Logger:           m.logs.GetLogger("croft.connection"),
	})
}

// saveControllerAddresses stores new addresses of the controller, for the agent's next start.
func (m *Machine) saveControllerAddresses(addresses []string) error {
	identity := m.identity
	identity.Controller.Addresses = addresses
	return m.config.writeIdentity(identity)
}

// describeWorkers returns the tree that `croft machine report` shows.
func (m *Machine) describeWorkers() report.Worker {
	tree := m.engine.Describe()
	tree.Name = m.identity.Machine.Tag().String()
	tree.State = "started"
	return tree
}

func (m *Machine) newMachiner(
	conn *agentclient.Connection, outbox *logship.Outbox, watch *limits.Watch,
) (*machiner.Machiner, error) {
	// The machiner calls stop when its machine is being removed and the scripts have ended.
	stop := func(ctx context.Context, uninstall bool, reportStopped func(context.Context) error) error {
		// A log that cannot be sent must not keep the machine from being removed.
		_ = outbox.Ship(ctx, conn)
		if uninstall {
			return m.uninstallSelf(ctx, reportStopped)
		}
		return reportStopped(ctx)
	}

	// Each script runs under a process of the hidden command `croft agent mind`.
	host := scripts.NewHost(scripts.Dir(m.config.Dir), m.config.Executable, "agent", "mind", "--dir", m.config.Dir)
	config := machiner.Config{
		Backend: conn,
		Version: m.config.Version,
		Poll:    pollInterval,
		Host:    host,
		InUse:   m.connections.Any,
		Stop:    stop,
	}
	if watch != nil {
		config.ReachedLimits = watch.Reached
	}
	return machiner.New(config)
}

// uninstallSelf takes the agent off its host, tells the controller, and ends the agent.
// The files go first, so that the host is free by the time that users see the machine gone.
func (m *Machine) uninstallSelf(ctx context.Context, reportStopped func(context.Context) error) error {
	if err := removeFromHost(ctx, m.config, m.identity); err != nil {
		return err
	}
	defer m.Kill()

	ctx, cancel := context.WithTimeout(ctx, lastReportTimeout)
	defer cancel()
	return reportStopped(ctx)
}

func (m *Machine) newShell(conn *agentclient.Connection) (*shell.Shell, error) {
	return shell.New(shell.Config{
		Backend:     conn,
		Scripts:     scripts.Dir(m.config.Dir),
		SFTPCommand: []string{ownProgram(m.config.Executable), "agent", "sftp"},
		Connections: &m.connections,
		Logger:      m.logs.GetLogger("croft.shell"),
	})
}

// ownProgram returns a path at which any user can run this program. On Linux that holds even if the user may not
// enter the agent's directory.
func ownProgram(executable string) string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	return executable
}

func (m *Machine) newLoggingFollower(conn *agentclient.Connection) (*logging.Follower, error) {
	return logging.New(logging.Config{Backend: conn, Logs: m.logs})
}

func (m *Machine) newUpgrader(conn *agentclient.Connection) (*upgrader.Upgrader, error) {
	return upgrader.New(upgrader.Config{
		Backend:    conn,
		Dir:        programs.Dir(m.config.Dir),
		Executable: m.config.Executable,
		// The supervisor starts the agent again, from the new binary.
		Restart:    m.Kill,
		Supervised: m.isSupervised,
	})
}

// isSupervised reports whether a supervisor runs. A lock that cannot be read counts as free.
func (m *Machine) isSupervised() bool {
	running, _ := supervisorRuns(m.config)
	return running
}

func (m *Machine) newContainerManager(conn *agentclient.Connection) (*containers.Manager, error) {
	host := m.config.containerHost()
	newProvisioner := func(containerType machine.ContainerType) (worker.Worker, error) {
		return provisioner.NewContainerProvisioner(provisioner.Config{
			Agent:       m.identity.Machine.Tag(),
			Backend:     conn.Provisioner(containerType),
			Providers:   m.config.Providers,
			Dir:         host.Dir,
			AgentBinary: host.AgentBinary,
			Logger:      m.logs.GetLogger("croft.provisioner"),
		}, containerType)
	}

	return containers.NewManager(containers.Config{
		Backend:        conn,
		NewProvisioner: newProvisioner,
		Logger:         m.logs.GetLogger("croft.engine"),
	})
}
