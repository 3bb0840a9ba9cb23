package controller

import (
	"io"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/executor"
)

// Config is what a controller needs.
type Config struct {
	// Dir has the controller's own data.
	Dir Dir

	// InstancesDir has the instances of clouds that are local to this host.
	InstancesDir string

	// Network and Database are remembered in Dir. What they leave empty is as it was at the
	// last start.
	Network  Network
	Database Database

	// AdminSecret is the secret of the admin's token.
	AdminSecret string

	Providers environs.Providers

	// LocalCloud returns the first cloud of a new controller. It may be slow, since it tries
	// what this host can run.
	LocalCloud func() inventory.Cloud

	// Executor has the settings of the built-in executor, or is nil for none.
	Executor *executor.Settings

	// Hidden are directories that the built-in executor's sandbox hides, besides Dir.
	Hidden []string

	// Executable is this program. It is also the agent for this host's system and architecture.
	Executable string
	Version    string

	Log       io.Writer
	LogFormat logformat.Format
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Dir == "" || c.InstancesDir == "" || c.Executable == "":
		return errors.NotValidf("empty Dir, InstancesDir or Executable")
	case c.AdminSecret == "":
		return errors.NotValidf("empty AdminSecret")
	case c.LocalCloud == nil || c.Log == nil:
		return errors.NotValidf("nil LocalCloud or Log")
	}
	return nil
}
