package machiner

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
)

// Backend is the controller's record of the agent's own machine.
type Backend interface {
	// WatchSelf says when Self may have changed.
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)

	// WatchSettings says when the model's config, the machine's run policy or its credentials may
	// have changed.
	WatchSettings() watcher.Notify

	// Kit returns the machine's scripts and secrets. The files can be large and never change, so
	// they come only with withFiles.
	Kit(ctx context.Context, withFiles bool) (work.Kit, error)

	Report(ctx context.Context, report inventory.Report) error

	// SetStopped marks the dying machine as dead.
	SetStopped(ctx context.Context) error
}

// Host runs scripts so that they outlive the agent, and remembers how they ended.
type Host interface {
	// WriteFiles writes the machine's files, unless it has done so before.
	WriteFiles(kit work.Kit) error

	// GrantAccess lets a user write in the scripts' directory, and read the machine's files there.
	GrantAccess(user string, files []work.File) error

	// SetOwners gives the machine's files and volumes to their owners, unless it has done so before.
	SetOwners(kit work.Kit) error

	// Start starts a script, and returns once the start is on record.
	Start(ctx context.Context, launch work.Launch) error

	// Progress returns how the latest start of a script stands.
	Progress(source work.Source) work.Progress

	// Stop sends a script's processes SIGTERM, and Kill sends them SIGKILL.
	Stop(source work.Source)
	Kill(source work.Source)

	// Busy reports whether the machine's busy file exists.
	Busy() bool

	// AnnounceDrain makes the machine's drain file.
	AnnounceDrain() error

	// Changes says when a script may have ended.
	Changes() <-chan struct{}
}

// Config is what a machiner needs.
type Config struct {
	Backend Backend
	Host    Host

	// Version is the agent's, and goes with each report.
	Version string

	// Poll is how often a pool's machine looks for changes that its host does not announce, such as
	// the busy file. With 0 it never does.
	Poll time.Duration

	// ReachedLimits names the limits that the machine has reached lately, or returns "". Its words
	// go with each report. It is nil on a machine that has no limits to watch.
	ReachedLimits func() string

	// InUse reports whether a user has a connection to the machine. It may be nil.
	InUse func() bool

	// Stop is called when a dying machine's work has ended. It does what must come before the
	// machine is dead, and then calls markDead. With uninstall, that includes taking the agent off
	// its host.
	Stop func(ctx context.Context, uninstall bool, markDead func(context.Context) error) error
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Host == nil || c.Stop == nil {
		return errors.NotValidf("nil Backend, Host or Stop")
	}
	return nil
}
