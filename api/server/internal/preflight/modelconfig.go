package preflight

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// ParseModelConfig reads keys and values of a model's config. Besides their form, it checks that
// this program has the type of container that they name.
func (c *Checker) ParseModelConfig(pairs map[string]string) (config.Values, error) {
	values, err := config.ParseValues(pairs)
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	if _, isSet := values[config.DefaultContainerTypeKey]; isSet {
		if err := c.checkDefaultContainerType(values); err != nil {
			return nil, errors.Annotatef(err, "bad value for %s", config.DefaultContainerTypeKey)
		}
	}
	return values, nil
}

func (c *Checker) checkDefaultContainerType(values config.Values) error {
	parsed, err := values.Parse()
	if err != nil {
		return err
	}
	_, err = c.Providers.Container(parsed.DefaultContainerType)
	return err
}

// CheckModelConfig refuses new values that a model's cloud could never follow. It opens the cloud
// only for a key that the cloud has a say in, so that a broken cloud blocks no other key.
func (c *Checker) CheckModelConfig(ctx context.Context, m inventory.Model, values config.Values) error {
	if values[config.DefaultBaseKey] == "" {
		return nil
	}
	specs, err := c.specCheckerForModel(ctx, m)
	if err != nil {
		return err
	}
	return specs.checkDefaultBase(ctx, values)
}

// checkDefaultBase refuses a default-base among the values that the cloud could never start.
func (s specChecker) checkDefaultBase(ctx context.Context, values config.Values) error {
	base := values[config.DefaultBaseKey]
	if base == "" {
		return nil
	}
	return errors.Annotatef(s.check(ctx, machine.Spec{Base: base}, ""), "bad value for %s", config.DefaultBaseKey)
}
