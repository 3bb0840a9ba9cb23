// Package agent is the machine agent: the program on every machine that connects to the controller,
// runs the machine's scripts, and starts its containers. It is not offered to other programs.
//
// Begin with StartMachine, and with workers.go, which lists the agent's workers. The files
// install.go, uninstall.go, supervision.go and systemd.go put an agent on a host and take it off.
package agent

import (
	"context"
	"io"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/shell"
)

// Machine is a running machine agent.
type Machine struct {
	catacomb catacomb.Catacomb
	config   MachineConfig

	// identity says which machine this is, and where its controller was when the agent started.
	identity launch.Agent

	logs   *loggo.Context
	engine *engine.Engine

	// connections are counted by the shell, and reported by the machiner.
	connections shell.Connections
}

// StartMachine starts a machine agent. It sets the proxy, HOME and the umask of the whole process.
func StartMachine(config MachineConfig) (*Machine, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	identity, err := config.readIdentity()
	if err != nil {
		return nil, err
	}
	lock, err := lockfile.Acquire(config.path(lockFile))
	if err != nil {
		return nil, errors.Annotatef(err, "cannot run another agent in %s", config.Dir)
	}

	useProxy(identity.Proxy)
	ensureHome()
	// The machine's scripts inherit the umask, which must not depend on who installed the agent.
	syscall.Umask(0o022)

	m := &Machine{config: config, identity: identity, logs: newLogs(config, identity.Machine)}
	m.engine, err = engine.New(m.logs.GetLogger("croft.engine"))
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	if err := loop.Start(&m.catacomb, func(ctx context.Context) error { return m.run(ctx, lock) }); err != nil {
		return nil, err
	}
	return m, nil
}

// run runs the agent's workers until ctx ends, and then releases the directory's lock.
func (m *Machine) run(ctx context.Context, lock io.Closer) error {
	defer func() { _ = lock.Close() }()
	cancelKill := context.AfterFunc(ctx, m.engine.Kill)
	defer cancelKill()

	if err := dependency.Install(m.engine, m.manifolds()); err != nil {
		_ = worker.Stop(m.engine)
		return errors.Trace(err)
	}
	return m.engine.Wait()
}

// Kill asks the agent to stop. The machine's scripts and containers keep running.
func (m *Machine) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the agent has stopped.
func (m *Machine) Wait() error { return m.catacomb.Wait() }

// ensureHome sets HOME if it is missing, as it is under systemd and under cloud-init. Without it, a
// pull would not find what "docker login" has stored.
func ensureHome() {
	if os.Getenv("HOME") != "" {
		return
	}
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil {
		return // An image need not have an account for the agent's user.
	}
	_ = os.Setenv("HOME", account.HomeDir) // It fails only for a value that no account has.
}

// useProxy has this process use the proxy that the agent was installed with, whatever started it.
func useProxy(proxy launch.Proxy) {
	if proxy.URL == "" {
		return
	}
	// Setenv fails only for a value with a NUL in it, which names no proxy.
	_ = os.Setenv("HTTPS_PROXY", proxy.URL)
	_ = os.Setenv("NO_PROXY", proxy.Except)
}
