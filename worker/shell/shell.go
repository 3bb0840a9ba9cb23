// Package shell runs commands on a machine for croft exec, and serves SSH. It is not offered to other programs.
//
// Begin with Shell, which answers each call from the controller with a session. A session joins one
// command to its user's stream. A call for SSH gets a server of its own, in sshserver.go, and each of
// that one's channels is a session too.
package shell

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/account"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the controller, which passes on users' calls and knows the machine.
type Backend interface {
	// WatchCalls names each call that waits for an answer.
	WatchCalls() watcher.Watcher[remote.Call]

	// Answer returns a call's command, and the stream to its user. The stream fails when ctx ends.
	Answer(ctx context.Context, call remote.Call) (remote.Command, remote.AgentStream, error)

	Self(ctx context.Context) (provision.Self, error)
	Kit(ctx context.Context, withFiles bool) (work.Kit, error)
}

// ScriptDir is where the machine's scripts run. Commands run there too, in the same environment.
type ScriptDir interface {
	// MakeDirs makes the work directory, unless it exists.
	MakeDirs() error
	WorkDir() string

	// Environ returns a script's whole environment, with some extra variables.
	Environ(extra map[string]string) []string
}

// Config is what a shell needs.
type Config struct {
	Backend Backend
	Scripts ScriptDir

	// SFTPCommand is a program, with its arguments, that calls ServeSFTP.
	SFTPCommand []string

	// Connections is kept up to date by the shell.
	Connections *Connections

	Logger loggo.Logger
}

// Connections counts the calls that are being answered. The zero value has none.
type Connections struct{ open atomic.Int64 }

// Any reports whether a user is connected.
func (c *Connections) Any() bool { return c.open.Load() > 0 }

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Scripts == nil || c.Connections == nil {
		return errors.NotValidf("nil Backend, Scripts or Connections")
	}
	return nil
}

// Shell is the worker that answers calls. Any number of commands may run at once.
type Shell struct {
	catacomb catacomb.Catacomb
	config   Config
	calls    watcher.Watcher[remote.Call]
}

// New starts a shell.
func New(config Config) (*Shell, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Shell{config: config, calls: config.Backend.WatchCalls()}
	if err := loop.Start(&s.catacomb, s.loop); err != nil {
		return nil, err
	}
	return s, nil
}

// Kill asks the shell to stop, and to hang up on its commands.
func (s *Shell) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the shell and its commands have stopped.
func (s *Shell) Wait() error { return s.catacomb.Wait() }

func (s *Shell) loop(ctx context.Context) error {
	// However the loop ends, the sessions are first cancelled, and then waited for.
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	return loop.Follow(&s.catacomb, s.calls, func(calls []remote.Call) error {
		for _, call := range calls {
			sessions.Go(func() {
				if err := s.answer(ctx, call); err != nil {
					s.config.Logger.Warningf("cannot run a command: %v", err)
				}
			})
		}
		return nil
	})
}

// answer runs the command of one call, and returns when its user has hung up.
func (s *Shell) answer(ctx context.Context, call remote.Call) error {
	s.config.Connections.open.Add(1)
	defer s.config.Connections.open.Add(-1)

	variables, err := s.machineVariables(ctx)
	if err != nil {
		return err
	}
	command, stream, err := s.config.Backend.Answer(ctx, call)
	if err != nil {
		return err
	}
	defer stream.Close()

	// An SSH client is told of an unknown user once it opens a session, since only that can carry the message.
	user, userErr := account.LookUp(command.User)
	config := sessionConfig{scripts: s.config.Scripts, variables: variables, user: user, userErr: userErr}
	if command.HostKey != nil {
		return serveSSH(ctx, stream, command, config, s.config.SFTPCommand)
	}
	runSession(stream, command, config)
	return nil
}

// machineVariables returns the variables that the machine's scripts get, without any credentials.
func (s *Shell) machineVariables(ctx context.Context) (map[string]string, error) {
	self, err := s.config.Backend.Self(ctx)
	if err != nil {
		return nil, err
	}

	var kit work.Kit
	if self.Instructions.Scripted {
		const withFiles = false
		kit, err = s.config.Backend.Kit(ctx, withFiles)
		if err != nil {
			return nil, err
		}
	}
	return self.Machine.Environment(self.Instructions.Model, kit.Recipe), nil
}
