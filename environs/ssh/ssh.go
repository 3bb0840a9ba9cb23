// Package ssh is the type of cloud that hands out existing hosts from a list.
//
// To start an instance is to claim a free host and to install the agent on it. The claim is a file
// on the host, which has the instance's tags and so says whose the host is. To destroy the instance
// is to uninstall the agent and to remove the claim. The shell scripts that do so are in
// core/enlist. Begin reading at StartInstance, in start.go.
//
// Each host is a zone of its own. So Croft has recorded which host a start will use before the host
// is touched, and a host that does not answer leaves the list complete for all the others.
//
// It is not offered to other programs.
package ssh

import (
	"context"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
)

// Provider is the type "ssh".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:        "ssh",
		ReusesHosts: true,
		Remote:      hasRemoteHost,
		Settings: []environs.Setting{
			{Name: "hosts", Doc: "each [USER@]HOST[:PORT], with commas", Required: true},
			{Name: "user", Doc: "the user of a host that names none", Default: "root"},
			{
				Name:    "key-file",
				Doc:     "a private key on the controller's host",
				Default: "the SSH agent, and ~/.ssh/id_*",
				Refers:  environs.File,
			},
			{
				Name:    "known-hosts",
				Doc:     "the file with the hosts' keys",
				Default: "~/.ssh/known_hosts",
				Refers:  environs.File,
			},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ is the broker for a list of hosts.
type environ struct {
	// cloud is replaced as a whole when the config changes, so each call works with one config.
	cloud atomic.Pointer[cloud]
}

// A cloud is one version of the cloud's settings and credential, parsed.
type cloud struct {
	hosts []enlist.Host
	login login
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	hosts, err := parseHosts(config.Settings)
	if err != nil {
		return err
	}
	hostLogin, err := newLogin(config.Settings, config.Secrets)
	if err != nil {
		return err
	}
	e.cloud.Store(&cloud{hosts: hosts, login: hostLogin})
	return nil
}

// HonoursTokens implements environs.Idempotent. A host's claim has the token.
func (*environ) HonoursTokens() bool { return true }

// Zones implements environs.Zoned.
func (e *environ) Zones(context.Context) ([]string, error) {
	var zones []string
	for _, host := range e.cloud.Load().hosts {
		zones = append(zones, zoneOf(host))
	}
	return zones, nil
}

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	if spec.Base != "" {
		return errors.Errorf("base %q cannot be met: a host is taken as it is", spec.Base)
	}
	if len(spec.Constraints.InstanceTypes) > 0 {
		return errors.New("there are no instance types here; use cores and mem, or name hosts as zones")
	}
	return nil
}

// Verify implements environs.Verifier. Hosts may be down, as long as one is up. Every host that is
// up must accept the login, and let its user act as root.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	var unreachableErr error
	anyHostIsUp := false
	for _, report := range c.queryAll(ctx, enlist.FactsScript()) {
		if errors.Is(report.err, errUnreachable) {
			unreachableErr = report.err
			continue
		}
		if report.err != nil {
			return report.err
		}
		if err := c.verifyRoot(ctx, report); err != nil {
			return err
		}
		anyHostIsUp = true
	}

	if !anyHostIsUp {
		return unreachableErr
	}
	return nil
}

// verifyRoot checks that the user can act as root on a host, if need be with the password for sudo.
func (c *cloud) verifyRoot(ctx context.Context, report hostReport) error {
	if report.facts.Root {
		return nil
	}
	if c.login.sudoPassword == "" {
		return errors.Errorf(
			"%s: the user is not root, and sudo needs a password or is missing; put one in the credential's %s",
			report.host, sudoPasswordKey)
	}
	return c.run(ctx, report.host, enlist.TryRoot(c.login.sudoPassword))
}
