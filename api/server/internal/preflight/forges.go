package preflight

import (
	"context"
	"slices"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/state"
)

// checkForges asks each forge of a fleet whether it takes its URL and its credential. A model that does not
// exist yet has been granted no credential, and the transaction that applies the fleet says how to mend that.
func (c *Checker) checkForges(ctx context.Context, m inventory.Model, pools []fleet.Pool) error {
	hasForge := func(pool fleet.Pool) bool { return pool.Forge != nil }
	if m.UUID == "" || !slices.ContainsFunc(pools, hasForge) {
		return nil
	}
	backend := c.State.Model(m.UUID)
	inUse, err := backend.Sources(ctx)
	if err != nil {
		return err
	}

	type access struct {
		source     ci.SourceID
		credential string
	}
	checked := map[access]bool{}
	var checks errgroup.Group
	for _, pool := range pools {
		if pool.Forge == nil {
			continue
		}
		wanted := access{source: pool.Forge.SourceID(), credential: pool.Forge.Credential}
		if checked[wanted] {
			continue
		}
		checked[wanted] = true
		isInUse := slices.ContainsFunc(inUse, func(source ci.Source) bool {
			return wanted == access{source: source.Forge.SourceID(), credential: source.Forge.Credential}
		})
		checks.Go(func() error {
			return errors.Annotatef(c.checkForge(ctx, backend, *pool.Forge, isInUse), "pool %q", pool.Name)
		})
	}
	return checks.Wait()
}

// checkForge passes a forge that is in use and only away, so that its outage does not keep users from applying a file.
func (c *Checker) checkForge(ctx context.Context, backend *state.Model, wanted ci.Forge, isInUse bool) error {
	secrets, err := backend.ForgeSecrets(ctx, wanted)
	if err != nil {
		return err
	}
	client, err := c.Forges.Open(ci.Source{Forge: wanted, Secrets: secrets}, nil)
	if err == nil {
		err = client.Verify(ctx)
	}
	if err == nil || (isInUse && forge.IsAway(err)) {
		return nil
	}
	return apierror.Invalidf("cannot use the forge %s: %v", wanted.URL, err)
}
