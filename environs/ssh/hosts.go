package ssh

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

const (
	concurrentHosts = 64

	// askPatience is how long a host may take to say whose it is.
	askPatience = 30 * time.Second
)

// hostTag is in a claim, and has the name under which the host was claimed. So an instance
// keeps its id if the list gets another name for its host, or another user.
const hostTag = instance.ReservedPrefix + "host"

// instanceOn returns the instance that a claim stands for. Its id has all that a destroy
// needs, even once the host has left the list. With the token in it, a destroy that comes
// late spares the host's next owner.
func instanceOn(host enlist.Host, claim instance.Tags) instance.Instance {
	id := cmp.Or(claim[hostTag], host.String()) + "/" + string(claim.Token())
	return instance.Instance{ID: instance.ID(id), Tags: claim, Zone: zoneOf(host), Addresses: []string{host.Name}}
}

// An answer is what a host said of itself, or why it did not.
type answer struct {
	enlist.Facts
	host enlist.Host
	err  error
}

func (c *cloud) ask(ctx context.Context, host enlist.Host, script string) answer {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	a := answer{host: host}
	output, err := c.run(ctx, host, script)
	if err == nil {
		a.Facts, err = enlist.ParseFacts(output)
	}
	a.err = errors.Annotate(err, host.String())
	return a
}

func (c *cloud) askAll(ctx context.Context, script string) []answer {
	answers := make([]answer, len(c.hosts))
	var group errgroup.Group
	group.SetLimit(concurrentHosts)
	for i, host := range c.hosts {
		group.Go(func() error {
			answers[i] = c.ask(ctx, host, script)
			return nil
		})
	}
	_ = group.Wait() // each answer has its own error
	return answers
}

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) (all []instance.Instance, err error) {
	answers := e.cloud.Load().askAll(ctx, enlist.List())
	var gap environs.Unlisted
	for _, a := range answers {
		// A host that is in the list under two names has one instance.
		again := slices.ContainsFunc(all, func(in instance.Instance) bool { return in.Tags.Token() == a.Claim.Token() })
		switch {
		case a.err != nil:
			gap.Zones, gap.Err = append(gap.Zones, zoneOf(a.host)), a.err
		case a.Claim != nil && !again:
			in := instanceOn(a.host, a.Claim)
			if !a.Installed {
				in.Power = instance.Unfinished
			}
			all = append(all, in)
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, errors.Trace(ctx.Err())
	case len(gap.Zones) == 0:
		return all, nil
	case !slices.ContainsFunc(answers, func(a answer) bool { return !errors.Is(a.err, errRefused) }):
		return nil, &environs.Error{Kind: environs.Credential, Err: gap.Err}
	case len(gap.Zones) > 1:
		gap.Err = errors.Annotatef(gap.Err, "no answer from %s", text.Join(gap.Zones))
	}
	return all, &gap
}

// StartInstance implements environs.InstanceBroker.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	c := e.cloud.Load()
	if err := e.Check(machine.Spec{Base: params.Base, Constraints: params.Constraints}); err != nil {
		return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
	}
	i := slices.IndexFunc(c.hosts, func(host enlist.Host) bool { return zoneOf(host) == params.Zone })
	if i < 0 {
		return instance.Instance{}, tryAnother(errors.Errorf("the cloud has no host %q", params.Zone))
	}
	host := c.hosts[i]
	switch a := c.ask(ctx, host, enlist.Survey()); {
	case a.err != nil:
		return instance.Instance{}, tryAnother(a.err)
	case a.Claim.Token() != params.Token:
		if err := unfit(a.Facts, params); err != nil {
			return instance.Instance{}, tryAnother(errors.Annotate(err, host.Place()))
		}
	case a.Installed:
		return instanceOn(host, a.Claim), nil
	}

	environs.ReportProgress(ctx, "installing the agent on "+host.Place())
	tags := maps.Clone(params.Tags)
	tags[hostTag] = host.String()
	_, err := c.run(ctx, host, enlist.Install(tags, params.Agent.UserData(), c.sudoPassword))
	err = errors.Annotate(err, host.String())
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok && (exit.ExitStatus() == enlist.ExitTaken || exit.ExitStatus() == enlist.ExitNotRoot) {
		err = tryAnother(err)
	} else if ok {
		// One bad host must neither stay claimed, nor keep the machine from the others.
		if _, undoErr := c.run(ctx, host, enlist.Uninstall(params.Token, c.sudoPassword)); undoErr == nil {
			err = tryAnother(err)
		}
	}
	if err != nil {
		return instance.Instance{}, err
	}
	return instanceOn(host, tags), nil
}

func tryAnother(err error) error {
	return &environs.Error{Kind: environs.Capacity, NothingCreated: true, Err: err}
}

// unfit says why a host cannot be the machine's.
func unfit(host enlist.Facts, params launch.Params) error {
	// The kernel and the file system keep some of what was paid for.
	short := func(has, wanted constraints.Size) bool { return has < wanted-wanted/10 }
	switch wanted := params.Constraints; {
	case host.Occupied:
		return errors.New("it is already enlisted")
	case wanted.Arch != "" && wanted.Arch != host.Platform.Arch:
		return errors.Errorf("it is %s", host.Platform)
	case host.Cores < wanted.Cores:
		return errors.Errorf("it has %s", text.Count(host.Cores, "core"))
	case short(host.Mem, wanted.Mem):
		return errors.Errorf("it has %v of memory", host.Mem)
	case short(host.Disk, wanted.RootDisk):
		return errors.Errorf("it has a disk of %v", host.Disk)
	}
	return params.Agent.Controller.Serves(host.Platform)
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	c := e.cloud.Load()
	var group errgroup.Group
	group.SetLimit(concurrentHosts)
	survey := sync.OnceValue(func() []answer { return c.askAll(ctx, enlist.List()) })
	for _, id := range ids {
		group.Go(func() error {
			host, token, ok := c.locate(id, survey)
			if !ok {
				return nil
			}
			_, err := c.run(ctx, host, enlist.Uninstall(token, c.sudoPassword))
			return errors.Annotate(err, host.String())
		})
	}
	return group.Wait()
}

// Revive implements environs.Reviver.
func (e *environ) Revive(ctx context.Context, id instance.ID) error {
	c := e.cloud.Load()
	host, token, ok := c.locate(id, func() []answer { return c.askAll(ctx, enlist.List()) })
	if !ok {
		return errors.NotFoundf("instance %s", id)
	}
	_, err := c.run(ctx, host, enlist.Finish(token, c.sudoPassword))
	return errors.Annotate(err, host.String())
}

// locate returns the host of an instance, whose user or name in the list may have changed
// since it was claimed. It reports false for an id that no instance can have.
func (c *cloud) locate(id instance.ID, survey func() []answer) (enlist.Host, instance.Token, bool) {
	target, rest, _ := strings.Cut(string(id), "/")
	token := instance.Token(rest)
	host, err := enlist.ParseHost(target)
	if err != nil || !token.Valid() {
		return host, token, false
	}
	if i := slices.IndexFunc(c.hosts, func(listed enlist.Host) bool { return listed.Place() == host.Place() }); i >= 0 {
		return c.hosts[i], token, true
	}
	for _, a := range survey() {
		if a.Claim.Token() == token {
			return a.host, token, true
		}
	}
	return host, token, true
}
