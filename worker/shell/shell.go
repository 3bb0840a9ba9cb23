// Package shell runs commands for croft exec. It is not offered to other programs.
package shell

import (
	"context"
	"sync"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend brings the calls, and knows the machine.
type Backend interface {
	WatchCalls() watcher.Watcher[remote.Call]
	Answer(ctx context.Context, call remote.Call) (remote.Command, remote.AgentStream, error)

	Self(ctx context.Context) (provision.Self, error)
	Kit(ctx context.Context, withFiles bool) (work.Kit, error)
}

// Place is where the machine's scripts run.
type Place interface {
	Make() error
	Work() string
	Environ(more map[string]string) []string
}

// Config is what a shell needs.
type Config struct {
	Backend Backend
	Place   Place
	Logger  loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Place == nil {
		return errors.NotValidf("nil Backend or Place")
	}
	return nil
}

// Shell is the worker that answers calls.
type Shell struct {
	catacomb catacomb.Catacomb
	config   Config
}

// New starts a shell.
func New(config Config) (*Shell, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Shell{config: config}
	calls := config.Backend.WatchCalls()
	return s, loop.Start(&s.catacomb, func(ctx context.Context) error {
		var sessions sync.WaitGroup
		defer sessions.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return loop.Follow(&s.catacomb, calls, func(waiting []remote.Call) error {
			for _, call := range waiting {
				sessions.Go(func() {
					if err := s.serve(ctx, call); err != nil {
						config.Logger.Warningf("cannot run a command: %v", err)
					}
				})
			}
			return nil
		})
	})
}

// Kill asks the shell to stop, and hangs up on its commands.
func (s *Shell) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the shell has stopped.
func (s *Shell) Wait() error { return s.catacomb.Wait() }

func (s *Shell) serve(ctx context.Context, call remote.Call) error {
	self, err := s.config.Backend.Self(ctx)
	var kit work.Kit
	if err == nil && self.Instructions.Scripted {
		kit, err = s.config.Backend.Kit(ctx, false)
	}
	if err != nil {
		return err
	}
	command, line, err := s.config.Backend.Answer(ctx, call)
	if err != nil {
		return err
	}
	defer line.Close()
	env, dir := self.Machine.Environment(self.Instructions.Model, kit.Recipe), s.config.Place.Work()
	if command.Terminal != nil {
		env["TERM"] = command.Term
	}
	if s.config.Place.Make() != nil {
		dir = "/" // a machine whose disk is full needs a visit most of all
	}
	(&session{line: line}).run(command, dir, s.config.Place.Environ(env))
	return nil
}
