package ssh

import (
	"context"
	"maps"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// StartInstance implements environs.InstanceBroker. It claims the host that params.Zone names, and
// installs the agent there. A repeated start finishes the installation, if need be.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	if err := e.Check(machine.Spec{Base: params.Base, Constraints: params.Constraints}); err != nil {
		return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
	}
	c := e.cloud.Load()
	host, ok := c.hostOfZone(params.Zone)
	if !ok {
		return instance.Instance{}, tryAnotherHost(errors.Errorf("the cloud has no host %q", params.Zone))
	}
	facts, err := c.query(ctx, host, enlist.FactsScript())
	if err != nil {
		return instance.Instance{}, tryAnotherHost(err)
	}

	claimedByThisToken := facts.Claim.Token() == params.Token
	if claimedByThisToken && facts.Installed {
		return instanceOn(host, facts.Claim), nil
	}
	if !claimedByThisToken {
		if err := checkHostFits(facts, params); err != nil {
			return instance.Instance{}, tryAnotherHost(errors.Annotate(err, host.Address()))
		}
	}
	return c.install(ctx, host, params)
}

// install claims a host, and installs the agent on it.
func (c *cloud) install(ctx context.Context, host enlist.Host, params launch.Params) (instance.Instance, error) {
	environs.ReportProgress(ctx, "installing the agent on "+host.Address())
	claim := maps.Clone(params.Tags)
	claim[hostTag] = host.String()

	script := enlist.Install(claim, params.Agent.UserData(), c.login.sudoPassword)
	if err := c.run(ctx, host, script); err != nil {
		return instance.Instance{}, c.undoInstall(ctx, host, params.Token, err)
	}
	return instanceOn(host, claim), nil
}

// undoInstall frees a host on which the installation has failed, and returns the error for the
// start. One bad host must neither stay claimed, nor keep the machine from the other hosts.
func (c *cloud) undoInstall(ctx context.Context, host enlist.Host, token instance.Token, installErr error) error {
	exit, scriptHasEnded := errors.AsType[*ssh.ExitError](installErr)
	if !scriptHasEnded {
		// The connection has failed, so the script may still be running or may have succeeded.
		return installErr
	}
	if status := exit.ExitStatus(); status == enlist.ExitTaken || status == enlist.ExitNotRoot {
		// The script has changed nothing.
		return tryAnotherHost(installErr)
	}
	if uninstallErr := c.run(ctx, host, enlist.Uninstall(token, c.login.sudoPassword)); uninstallErr != nil {
		return installErr
	}
	return tryAnotherHost(installErr)
}

// tryAnotherHost is the error of a start that has left its host unchanged. Its kind has Croft go on
// to the next zone, and so to the next host.
func tryAnotherHost(cause error) error {
	return &environs.Error{Kind: environs.Capacity, NothingCreated: true, Err: cause}
}

// checkHostFits returns an error if a host is taken, or cannot meet a start's constraints.
func checkHostFits(host enlist.Facts, params launch.Params) error {
	wanted := params.Constraints
	switch {
	case host.Occupied:
		return errors.New("it is already enlisted")
	case wanted.Arch != "" && wanted.Arch != host.Platform.Arch:
		return errors.Errorf("it is %s", host.Platform)
	case host.Cores < wanted.Cores:
		return errors.Errorf("it has %s", text.Count(host.Cores, "core"))
	case isTooSmall(host.Mem, wanted.Mem):
		return errors.Errorf("it has %v of memory", host.Mem)
	case isTooSmall(host.Disk, wanted.RootDisk):
		return errors.Errorf("it has a disk of %v", host.Disk)
	}
	return params.Agent.Controller.Serves(host.Platform)
}

// isTooSmall reports whether a size falls short of the wanted size by more than a tenth. A host
// reports less than was paid for, since its kernel and its file system keep some for themselves.
func isTooSmall(reported, wanted constraints.Size) bool {
	return reported < wanted-wanted/10
}
