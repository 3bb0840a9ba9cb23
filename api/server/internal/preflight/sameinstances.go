package preflight

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

const forceAdvice = "if that is as it should be, repeat it with --force"

// A cloudAccess is a cloud's settings, together with the values of its credential.
type cloudAccess struct {
	cloud   inventory.Cloud
	secrets model.Secrets
}

// checkSameInstances guards against settings or secrets that lead to another account or region, where
// Croft would take all its machines for lost. It refuses them if the cloud then shows none of the
// instances that Croft has recorded there, or no longer shows one that it shows now.
func (c *Checker) checkSameInstances(ctx context.Context, cloud inventory.Cloud, secrets model.Secrets) error {
	if c.isOnAnotherController(cloud) {
		return apierror.Conflictf("only controller %s can try it on cloud %q; "+
			"repeat it on that one's host, or with --force", cloud.Controller, cloud.Name)
	}
	models, err := c.State.Models(ctx)
	if err != nil {
		return err
	}

	// One instance of any model is proof enough that the account is the same.
	anyShown := false
	var noneShownError error
	for _, m := range models {
		if m.Cloud != cloud.Name {
			continue
		}
		recorded, err := c.State.Model(m.UUID).ExpectedInstances(ctx)
		if err != nil {
			return err
		}
		if len(recorded) == 0 {
			continue
		}

		shown, err := c.countShownAfterChange(ctx, m, cloudAccess{cloud: cloud, secrets: secrets}, recorded)
		if err != nil {
			return err
		}
		if shown > 0 {
			anyShown = true
			continue
		}
		noneShownError = apierror.Conflictf("with it, the cloud shows none of the %s of model %q; %s",
			text.Count(len(recorded), "instance"), m.Name, forceAdvice)
	}
	if anyShown {
		return nil
	}
	return noneShownError
}

// countShownAfterChange counts how many of a model's recorded instances its cloud shows with the
// changed access. It fails if the change would hide some of them, but not all.
func (c *Checker) countShownAfterChange(
	ctx context.Context, m inventory.Model, changed cloudAccess, recorded []instance.ID,
) (int, error) {
	current, err := c.currentAccess(ctx, changed.cloud.Name)
	if err != nil {
		return 0, err
	}
	if c.listsOwnRecords(changed.cloud.Type) && !maps.Equal(changed.secrets, current.secrets) {
		return 0, apierror.Conflictf("the cloud cannot tell whether that credential is for the account that has "+
			"the instances of model %q, and with another a destroy would leave them; if it is, repeat it with --force",
			m.Name)
	}

	after, err := c.listRecorded(ctx, m, changed, recorded)
	if err != nil {
		return 0, apierror.Conflictf("with it, the cloud cannot list the instances of model %q: %v; %s",
			m.Name, err, forceAdvice)
	}
	shown := len(after.instances)
	if shown == 0 || shown == len(recorded) {
		return shown, nil
	}

	// Some are missing, but they may have been missing before the change too. If the current access
	// fails, nothing can be compared, and the change may be what mends it.
	before, _ := c.listRecorded(ctx, m, current, recorded)
	for id, listed := range before.instances {
		_, stillShown := after.instances[id]
		if !stillShown && !slices.Contains(after.unlistedZones, listed.Zone) {
			return 0, apierror.Conflictf("with it, the cloud no longer shows instance %s of model %q; %s",
				id, m.Name, forceAdvice)
		}
	}
	return shown, nil
}

func (c *Checker) currentAccess(ctx context.Context, cloudName string) (cloudAccess, error) {
	cloud, err := c.State.Cloud(ctx, cloudName)
	if err != nil {
		return cloudAccess{}, err
	}
	secrets, err := c.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return cloudAccess{}, err
	}
	return cloudAccess{cloud: cloud, secrets: secrets}, nil
}

// listsOwnRecords reports whether a type of cloud lists instances from records of its own. Its list
// is then the same with any credential, and proves nothing.
func (c *Checker) listsOwnRecords(cloudType model.CloudType) bool {
	provider, err := c.Providers.Cloud(cloudType)
	return err == nil && provider.Describe().Blind
}

// A listing is what a cloud shows of a model's recorded instances.
type listing struct {
	instances map[instance.ID]instance.Instance

	// unlistedZones could not be listed, so nothing is known of the instances in them.
	unlistedZones []string
}

// listRecorded asks a cloud which of the recorded instances it has. Its errors have no secrets.
func (c *Checker) listRecorded(
	ctx context.Context, m inventory.Model, access cloudAccess, recorded []instance.ID,
) (listing, error) {
	opened, err := c.openWith(ctx, access.cloud, access.secrets, m)
	if err != nil {
		return listing{}, err
	}
	result := listing{instances: map[instance.ID]instance.Instance{}}
	all, err := opened.listInstances(ctx)
	if unlisted, isPartial := errors.AsType[*environs.Unlisted](err); isPartial {
		result.unlistedZones = unlisted.Zones
	} else if err != nil {
		return listing{}, errors.New(opened.scrub(err))
	}

	isRecorded := make(map[instance.ID]bool, len(recorded))
	for _, id := range recorded {
		isRecorded[id] = true
	}
	for _, listed := range all {
		if isRecorded[listed.ID] {
			result.instances[listed.ID] = listed
		}
	}
	return result, nil
}
