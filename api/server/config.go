package server

import (
	"context"
	"crypto/tls"
	"io"
	"io/fs"
	"net"
	"net/http"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server/internal/preflight"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

// Config is what a server needs.
type Config struct {
	// Listener takes TCP connections. It is closed when the server stops.
	Listener net.Listener

	// TLS has the controller's own certificate, whose authority has CAFingerprint.
	TLS           *tls.Config
	CAFingerprint string

	// PublicCert, if set, is served to any client that asks for one of its names.
	PublicCert *pki.PublicCertificate

	State *state.State

	// Agents and Executors know who is connected, to this controller or to another.
	Agents    *presence.Tracker
	Executors *presence.Executors

	// Providers and InstancesDir are the same as the provisioners have. The server opens environs
	// of its own, to check what users ask for.
	Providers    environs.Providers
	InstancesDir string

	Binaries Binaries

	// InspectTemplate, if set, finds the secrets that an executor of release 0.1.0 misses when it
	// imports a template.
	InspectTemplate state.Inspector

	// WithUnpacked unpacks an archive, calls use with its files, and removes them again.
	WithUnpacked func(archive []byte, use func(fs.FS) error) error

	// NextPoolRemovals returns the machines that the worker of a pool would remove next.
	NextPoolRemovals func(inventory.PoolSnapshot, *presence.Model) []machine.ID

	// Discovery returns the addresses of all controllers.
	Discovery func() peer.Discovery

	Version string

	// Report returns the tree of the controller's workers.
	Report func() report.Worker

	// Backup writes a backup of the controller.
	Backup func(context.Context, io.Writer) error

	// Monitoring serves /metrics, /healthz and /readyz. The server decides who may ask.
	Monitoring http.Handler

	Logger loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Listener == nil || c.TLS == nil:
		return errors.NotValidf("nil Listener or TLS")
	case c.State == nil || c.Agents == nil || c.Executors == nil:
		return errors.NotValidf("nil State, Agents or Executors")
	case c.NextPoolRemovals == nil:
		return errors.NotValidf("nil NextPoolRemovals")
	case c.Binaries == nil || c.Discovery == nil || c.Report == nil || c.Backup == nil || c.Monitoring == nil:
		return errors.NotValidf("nil Binaries, Discovery, Report, Backup or Monitoring")
	}
	return nil
}

// Binaries is the store of the agent binaries that the controller hands out.
type Binaries interface {
	preflight.Binaries

	// All returns every agent, including those that new machines no longer get.
	All() ([]launch.Binary, error)

	// Find returns the file of the agent with a checksum.
	Find(sha256 string) (string, error)

	// FindCompressed returns a file that has that agent in the format of gzip.
	FindCompressed(sha256 string) (string, error)

	// Add stores an agent, or gives a NotValid error for a file that is none.
	Add(content []byte) (launch.Binary, error)
}
