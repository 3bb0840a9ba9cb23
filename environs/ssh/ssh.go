// Package ssh is the type of cloud that hands out existing hosts from a list. An
// instance is the agent on a host, and the claim that says whose the host is.
//
// Each host is a zone. So an attempt names its host before that is touched, and a host
// that does not answer leaves the others to be judged.
//
// It is not offered to other programs.
package ssh

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// Provider is the type "ssh".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: "ssh", Remote: remote, Settings: []environs.Setting{
		{Name: "hosts", Doc: "each [USER@]HOST[:PORT], with commas", Required: true},
		{Name: "user", Doc: "the user of a host that names none", Default: "root"},
		{Name: "key-file", Doc: "a private key on the controller's host", Default: "the SSH agent, and ~/.ssh/id_*", Refers: environs.File},
		{Name: "known-hosts", Doc: "the file with the hosts' keys", Default: "~/.ssh/known_hosts", Refers: environs.File},
	}}
}

func remote(settings model.Settings) bool {
	hosts, _ := parseHosts(settings)
	for _, host := range hosts {
		if host.Name != "localhost" && host.Name != "::1" && !strings.HasPrefix(host.Name, "127.") {
			return true
		}
	}
	return false
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{}
	return e, e.SetConfig(params.Config)
}

type environ struct {
	cloud atomic.Pointer[cloud]
}

// A cloud is one set of settings and secrets.
type cloud struct {
	hosts []enlist.Host
	login
}

func (e *environ) SetConfig(config environs.Config) (err error) {
	c := &cloud{}
	if c.hosts, err = parseHosts(config.Settings); err != nil {
		return err
	}
	if c.login, err = newLogin(config.Settings, config.Secrets); err != nil {
		return err
	}
	e.cloud.Store(c)
	return nil
}

func parseHosts(settings model.Settings) (hosts []enlist.Host, err error) {
	const maxHosts = 1000
	seen := map[string]bool{}
	for _, word := range strings.Fields(strings.ReplaceAll(settings["hosts"], ",", " ")) {
		if !strings.Contains(word, "@") {
			word = cmp.Or(settings["user"], "root") + "@" + word
		}
		host, err := enlist.ParseHost(word)
		if err != nil {
			return nil, errors.Annotate(err, "bad setting hosts")
		}
		if host.Port == "22" {
			host.Port = ""
		}
		if seen[zoneOf(host)] {
			return nil, errors.Errorf("hosts has %s twice", host.Place())
		}
		seen[zoneOf(host)], hosts = true, append(hosts, host)
	}
	if len(hosts) == 0 || len(hosts) > maxHosts {
		return nil, errors.Errorf("hosts has from 1 to %d hosts", maxHosts)
	}
	return hosts, nil
}

// A zone's name has no brackets, and begins with a letter or a digit.
var zoneNamer = strings.NewReplacer("[::", "0::", "[", "", "]:", "/", "]", "")

func zoneOf(host enlist.Host) string { return zoneNamer.Replace(host.Place()) }

// HonoursTokens implements environs.Idempotent: the claim has the token.
func (*environ) HonoursTokens() bool { return true }

// Zones implements environs.Zoned.
func (e *environ) Zones(context.Context) (zones []string, err error) {
	for _, host := range e.cloud.Load().hosts {
		zones = append(zones, zoneOf(host))
	}
	return zones, nil
}

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	switch {
	case spec.Base != "":
		return errors.Errorf("base %q cannot be met: a host is taken as it is", spec.Base)
	case len(spec.Constraints.InstanceTypes) > 0:
		return errors.New("there are no instance types here; use cores and mem, or name hosts as zones")
	}
	return nil
}

// Verify implements environs.Verifier. A host may be down, as long as one is up.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	var down error
	answered := false
	for _, a := range c.askAll(ctx, enlist.Survey()) {
		switch {
		case errors.Is(a.err, errUnreachable):
			down = a.err
		case a.err != nil:
			return a.err
		case !a.Root && c.sudoPassword == "":
			return errors.Errorf("%s: the user is not root, and sudo needs a password or is missing; put one in the credential's %s", a.host, sudoKey)
		case !a.Root:
			if _, err := c.run(ctx, a.host, enlist.TryRoot(c.sudoPassword)); err != nil {
				return errors.Annotate(err, a.host.String())
			}
			answered = true
		default:
			answered = true
		}
	}
	if answered {
		return nil
	}
	return down
}
