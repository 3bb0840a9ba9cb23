// Package upgrader replaces a machine's agent when a user asks for that. It is not offered
// to other programs.
package upgrader

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/programs"
)

// Backend is the record of the agent's own machine, and the controller's agents.
type Backend interface {
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)

	Upgrade(ctx context.Context, platform launch.Platform) (provision.Upgrade, error)
	Download(ctx context.Context, sha256 string, to io.Writer) error
	EndUpgrade(ctx context.Context, failure string) error
}

// Config is what an upgrader needs.
type Config struct {
	Backend Backend
	Dir     programs.Dir

	// Executable is the program that runs now.
	Executable string

	// Supervised reports whether the agent would be started again, and Restart ends it.
	Supervised func() bool
	Restart    func()
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Dir == "" || c.Executable == "" || c.Supervised == nil || c.Restart == nil {
		return errors.NotValidf("empty Backend, Dir, Executable, Supervised or Restart")
	}
	return nil
}

// Upgrader is the worker that fetches a new agent and makes way for it. In that one, or in
// the old one after a fall-back, it reports how the upgrade has ended.
type Upgrader struct {
	catacomb catacomb.Catacomb
	config   Config
}

// New starts an upgrader.
func New(config Config) (*Upgrader, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	u := &Upgrader{config: config}
	return u, loop.Start(&u.catacomb, func(ctx context.Context) error {
		return loop.Follow(&u.catacomb, config.Backend.WatchSelf(), func([]struct{}) error { return u.reconcile(ctx) })
	})
}

// Kill asks the upgrader to stop.
func (u *Upgrader) Kill() { u.catacomb.Kill(nil) }

// Wait returns once the upgrader has stopped.
func (u *Upgrader) Wait() error { return u.catacomb.Wait() }

func (u *Upgrader) reconcile(ctx context.Context) error {
	self, err := u.config.Backend.Self(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}
	if err := u.passTrial(ctx); err != nil {
		return err
	}
	if self.Machine.Agent.Upgrade != machine.UpgradePending {
		u.config.Dir.Settle(false)
		return nil
	}
	var failure string
	switch staged, err := u.stage(ctx); {
	case ctx.Err() != nil:
		return errors.Trace(ctx.Err())
	case err != nil:
		failure = err.Error()
	case staged:
		u.config.Restart()
		<-ctx.Done()
		return nil
	}
	if err := u.config.Backend.EndUpgrade(ctx, failure); err != nil {
		return errors.Annotate(err, "cannot report on the upgrade")
	}
	// A container keeps the program that its host had when it booted.
	u.config.Dir.Settle(len(self.ContainerTypes) == 0)
	return nil
}

// steady is how long a new agent must live once it has joined, while its other workers take up their work.
const steady = 2 * time.Second

func (u *Upgrader) passTrial(ctx context.Context) error {
	if !u.config.Dir.OnTrial(u.config.Executable) {
		return nil
	}
	select {
	case <-time.After(steady):
		return errors.Trace(u.config.Dir.Accept())
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
}

// stage puts the controller's agent on trial, unless this is it already.
func (u *Upgrader) stage(ctx context.Context) (staged bool, err error) {
	wanted, err := u.config.Backend.Upgrade(ctx, launch.Here())
	if err != nil || has(u.config.Executable, wanted.SHA256) {
		return false, err
	}
	if why := u.config.Dir.Failure(); why != "" {
		return false, errors.New(why)
	}
	if !u.config.Supervised() {
		return false, errors.New("it has no supervisor to start the new one; start it with: croft agent start")
	}
	if err := u.fetch(ctx, wanted.SHA256); err != nil {
		return false, errors.Annotate(err, "cannot fetch the new one")
	}
	// A machine that is being removed meanwhile is left to do that.
	if self, err := u.config.Backend.Self(ctx); err != nil || self.Machine.Agent.Upgrade != machine.UpgradePending {
		return false, err
	}
	return true, errors.Trace(u.config.Dir.Try(wanted.SHA256, max(wanted.Patience, 2*steady)))
}

func has(path, sum string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == sum
}

func (u *Upgrader) fetch(ctx context.Context, sum string) error {
	path := u.config.Dir.Path(sum)
	if has(path, sum) {
		return nil
	}
	dir := filepath.Dir(path)
	// An agent that was killed here has left part of a file.
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := u.config.Backend.Download(ctx, sum, file); err != nil {
		return err
	}
	if !has(file.Name(), sum) {
		return errors.New("it has the wrong checksum")
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return durable.SyncDir(dir)
}
