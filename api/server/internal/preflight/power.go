package preflight

import (
	"context"
	"slices"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/environs"
)

// CheckPower refuses machines whose cloud cannot turn them off and on. For a container, only its host can tell.
func (c *Checker) CheckPower(ctx context.Context, m inventory.Model, machines []inventory.Machine) error {
	isOnCloud := func(candidate inventory.Machine) bool { return candidate.Owner() == machine.CloudOwner }
	if !slices.ContainsFunc(machines, isOnCloud) {
		return nil
	}
	specs, err := c.specCheckerForModel(ctx, m)
	if err != nil {
		return err
	}
	return specs.checkPower()
}

func (s specChecker) checkPower() error {
	power, hasSwitch := s.environ.(environs.PowerSwitch)
	if !hasSwitch {
		return apierror.Conflictf("cloud %q is of the type %s, which cannot stop and start machines", s.cloud.Name, s.cloud.Type)
	}
	if err := power.CheckPower(); err != nil {
		return apierror.Conflictf("cloud %q cannot stop and start machines: %v", s.cloud.Name, err)
	}
	return nil
}

// checkClaims refuses claims that the cloud could not keep its promises for. The policy may be nil.
func (s specChecker) checkClaims(policy *inventory.ClaimPolicy) error {
	if policy == nil {
		return nil
	}
	provider, err := s.checker.Providers.Cloud(s.cloud.Type)
	if err != nil {
		return err
	}
	if provider.Describe().ReusesHosts {
		return apierror.Invalidf("cloud %q is of the type %s, on which a user would get the files of the one before; "+
			"it can have no claims", s.cloud.Name, s.cloud.Type)
	}
	if policy.IdleStop != option.Never {
		return s.checkPower()
	}
	return nil
}
