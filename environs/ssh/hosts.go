package ssh

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/model"
)

const (
	maxHosts        = 1000
	concurrentHosts = 64

	// queryTimeout is how long a host may take to report on itself.
	queryTimeout = 30 * time.Second
)

// parseHosts reads the setting "hosts". Each host gets a user, and the default port is left out,
// so that a host has only one spelling.
func parseHosts(settings model.Settings) ([]enlist.Host, error) {
	defaultUser := cmp.Or(settings["user"], "root")
	entries := strings.Fields(strings.ReplaceAll(settings["hosts"], ",", " "))

	var hosts []enlist.Host
	seenZones := map[string]bool{}
	for _, entry := range entries {
		if !strings.Contains(entry, "@") {
			entry = defaultUser + "@" + entry
		}
		host, err := enlist.ParseHost(entry)
		if err != nil {
			return nil, errors.Annotate(err, "bad setting hosts")
		}
		if host.Port == defaultPort {
			host.Port = ""
		}
		if seenZones[zoneOf(host)] {
			return nil, errors.Errorf("hosts has %s twice", host.Address())
		}
		seenZones[zoneOf(host)] = true
		hosts = append(hosts, host)
	}
	if len(hosts) == 0 || len(hosts) > maxHosts {
		return nil, errors.Errorf("hosts has from 1 to %d hosts", maxHosts)
	}
	return hosts, nil
}

// hasRemoteHost reports whether any host in the settings is not on loopback.
func hasRemoteHost(settings model.Settings) bool {
	// Bad settings have no hosts. Open reports what is wrong with them.
	hosts, _ := parseHosts(settings)
	for _, host := range hosts {
		isLoopback := host.Name == "localhost" || host.Name == "::1" || strings.HasPrefix(host.Name, "127.")
		if !isLoopback {
			return true
		}
	}
	return false
}

// ipv6ToZone rewrites an IPv6 address as a zone's name, which may have no brackets and must begin
// with a letter or a digit. So "[::1]:2222" becomes "0::1/2222".
var ipv6ToZone = strings.NewReplacer("[::", "0::", "[", "", "]:", "/", "]", "")

// zoneOf returns the name of a host's zone, which is HOST or HOST:PORT.
func zoneOf(host enlist.Host) string { return ipv6ToZone.Replace(host.Address()) }

// hostOfZone returns the host that a zone stands for, and whether the cloud has such a host.
func (c *cloud) hostOfZone(zone string) (enlist.Host, bool) {
	for _, host := range c.hosts {
		if zoneOf(host) == zone {
			return host, true
		}
	}
	return enlist.Host{}, false
}

// run runs a script on a host, and ignores its output. An error begins with the host's name.
func (c *cloud) run(ctx context.Context, host enlist.Host, script string) error {
	_, err := c.login.runScript(ctx, host, script)
	return errors.Annotate(err, host.String())
}

// A hostReport has the facts that a host has reported about itself, or else the reason why it did
// not.
type hostReport struct {
	host  enlist.Host
	facts enlist.Facts
	err   error
}

// query runs enlist.List or enlist.FactsScript on a host. An error begins with the host's name.
func (c *cloud) query(ctx context.Context, host enlist.Host, script string) (enlist.Facts, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	output, err := c.login.runScript(ctx, host, script)
	if err != nil {
		return enlist.Facts{}, errors.Annotate(err, host.String())
	}
	facts, err := enlist.ParseFacts(output)
	return facts, errors.Annotate(err, host.String())
}

// queryAll queries every host concurrently, and returns the reports in the order of the hosts.
func (c *cloud) queryAll(ctx context.Context, script string) []hostReport {
	reports := make([]hostReport, len(c.hosts))
	var group errgroup.Group
	group.SetLimit(concurrentHosts)
	for i, host := range c.hosts {
		group.Go(func() error {
			facts, err := c.query(ctx, host, script)
			reports[i] = hostReport{host: host, facts: facts, err: err}
			return nil
		})
	}
	// The group only limits the concurrency. Each report has its own error.
	_ = group.Wait()
	return reports
}
