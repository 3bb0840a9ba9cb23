package ssh

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// hostTag is a tag in each claim. It has the USER@HOST under which the host was claimed, so that
// the instance keeps its id if the setting "hosts" later has another name or user for the host.
const hostTag = instance.ReservedPrefix + "host"

// instanceOn returns the instance that a host's claim stands for. Its id is USER@HOST/TOKEN. So a
// destroy can find the host even after the host has left the settings, and a destroy that comes
// late does not touch the host's next owner.
func instanceOn(host enlist.Host, claim instance.Tags) instance.Instance {
	claimedAs := cmp.Or(claim[hostTag], host.String())
	return instance.Instance{
		ID:        instance.ID(claimedAs + "/" + string(claim.Token())),
		Tags:      claim,
		Zone:      zoneOf(host),
		Addresses: []string{host.Name},
	}
}

// parseID returns the parts of an instance's id. It reports false for an id that no instance of
// this type can have.
func parseID(id instance.ID) (claimedAs enlist.Host, token instance.Token, ok bool) {
	hostPart, tokenPart, _ := strings.Cut(string(id), "/")
	claimedAs, err := enlist.ParseHost(hostPart)
	token = instance.Token(tokenPart)
	if err != nil || !token.Valid() {
		return enlist.Host{}, "", false
	}
	return claimedAs, token, true
}

// Instances implements environs.InstanceBroker. The list has the instances of every owner.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	reports := e.cloud.Load().queryAll(ctx, enlist.List())
	if err := ctx.Err(); err != nil {
		return nil, errors.Trace(err)
	}
	return listFromReports(reports)
}

// listFromReports returns an instance for each claim. A host that has not reported is an unlisted
// zone. Only if every host has refused the login is that taken for a bad credential.
func listFromReports(reports []hostReport) ([]instance.Instance, error) {
	var all []instance.Instance
	var unlisted environs.Unlisted
	refusals := 0
	seenTokens := map[instance.Token]bool{}

	for _, report := range reports {
		if report.err != nil {
			unlisted.Zones = append(unlisted.Zones, zoneOf(report.host))
			unlisted.Err = report.err
			if errors.Is(report.err, errLoginRefused) {
				refusals++
			}
			continue
		}
		claim := report.facts.Claim
		// A host that the settings list under two names has only one instance.
		if claim == nil || seenTokens[claim.Token()] {
			continue
		}
		seenTokens[claim.Token()] = true

		inst := instanceOn(report.host, claim)
		if !report.facts.Installed {
			inst.Power = instance.Unfinished
		}
		all = append(all, inst)
	}

	if len(unlisted.Zones) == 0 {
		return all, nil
	}
	if refusals == len(reports) {
		return nil, &environs.Error{Kind: environs.Credential, Err: unlisted.Err}
	}
	if len(unlisted.Zones) > 1 {
		unlisted.Err = errors.Annotatef(unlisted.Err, "no answer from %s", text.Join(unlisted.Zones))
	}
	return all, &unlisted
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	c := e.cloud.Load()
	reports := c.lazyReports(ctx)

	var group errgroup.Group
	group.SetLimit(concurrentHosts)
	for _, id := range ids {
		claimedAs, token, ok := parseID(id)
		if !ok {
			continue
		}
		group.Go(func() error {
			host := c.currentHost(claimedAs, token, reports)
			return c.run(ctx, host, enlist.Uninstall(token, c.login.sudoPassword))
		})
	}
	return group.Wait()
}

// Revive implements environs.Reviver. Croft cannot power a host on, so Revive starts the agent.
func (e *environ) Revive(ctx context.Context, id instance.ID) error {
	claimedAs, token, ok := parseID(id)
	if !ok {
		return errors.NotFoundf("instance %s", id)
	}
	c := e.cloud.Load()
	host := c.currentHost(claimedAs, token, c.lazyReports(ctx))
	return c.run(ctx, host, enlist.Finish(token, c.login.sudoPassword))
}

// lazyReports returns a function that asks all hosts for their claims, at its first call only.
func (c *cloud) lazyReports(ctx context.Context) func() []hostReport {
	return sync.OnceValue(func() []hostReport { return c.queryAll(ctx, enlist.List()) })
}

// currentHost returns how to log in to an instance's host now. The settings may have changed the
// host's user or its name since the host was claimed, or may no longer have the host at all.
func (c *cloud) currentHost(claimedAs enlist.Host, token instance.Token, reports func() []hostReport) enlist.Host {
	for _, host := range c.hosts {
		if host.Address() == claimedAs.Address() {
			return host
		}
	}
	for _, report := range reports() {
		if report.facts.Claim.Token() == token {
			return report.host
		}
	}
	return claimedAs
}
