// Package terraform is the type of cloud that any Terraform or OpenTofu module can be.
// An instance is a stack, which its token names.
//
// It is not offered to other programs.
package terraform

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/stackcloud"
)

// Provider is the type "terraform". It works only in a controller, which has the stacks.
type Provider struct {
	stacks func(model.UUID) stackcloud.Instances
}

const (
	varPrefix = "var."
	tagPrefix = "executor-tag."
)

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: "terraform", Blind: true, Remote: func(model.Settings) bool { return true }, Settings: []environs.Setting{
		{Name: "template", Doc: "NAME or NAME@VERSION of a template that declares one machine", Required: true, Refers: environs.Template},
		{Name: varPrefix + "KEY", Doc: "a variable of the template", Overridable: true},
		{Name: tagPrefix + "KEY", Doc: "a tag that the executor of its jobs must have"},
		{Name: "zones", Doc: "the values for croft_zone, with commas"},
	}}
}

// WithStacks returns the provider for a controller's stacks.
func (Provider) WithStacks(stacks func(model.UUID) stackcloud.Instances) environs.Provider {
	return Provider{stacks: stacks}
}

// Open implements environs.Provider.
func (p Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	if p.stacks == nil {
		return nil, errors.New("a cloud of type terraform needs a controller")
	}
	e := &environ{stacks: p.stacks(model.UUID(params.Owner[instance.TagModel]))}
	return e, e.SetConfig(params.Config)
}

type environ struct {
	stacks stackcloud.Instances
	cloud  atomic.Pointer[cloud]
}

// A cloud is one set of settings.
type cloud struct {
	settings model.Settings
	secrets  model.Secrets
	template template.Ref
	tags     job.Tags
	zones    []string
}

func (e *environ) SetConfig(config environs.Config) (err error) {
	c := &cloud{settings: config.Settings, secrets: config.Secrets, tags: withPrefix(config.Settings, tagPrefix)}
	if c.template, err = template.ParseRef(config.Settings["template"]); err != nil {
		return err
	}
	if zones := config.Settings["zones"]; zones != "" {
		if c.zones, err = constraints.ParseNames("zone", zones); err != nil {
			return err
		}
	}
	for name, value := range config.Secrets {
		if err := stack.CheckEnv(name, value); err != nil {
			return errors.Annotate(err, "its credential")
		}
	}
	e.cloud.Store(c)
	return c.tags.Validate()
}

func withPrefix(settings model.Settings, prefix string) map[string]string {
	found := map[string]string{}
	for name, value := range settings {
		if key, ok := strings.CutPrefix(name, prefix); ok {
			found[key] = value
		}
	}
	return found
}

// HonoursTokens implements environs.Idempotent.
func (*environ) HonoursTokens() bool { return true }

// ListsAreConsistent implements environs.Consistent: the stack is on record before its job.
func (*environ) ListsAreConsistent() bool { return true }

// Zones implements environs.Zoned.
func (e *environ) Zones(context.Context) ([]string, error) { return e.cloud.Load().zones, nil }

// Verify implements environs.Verifier. A variable that is missing may yet come from a pool.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	source, err := e.stacks.Template(ctx, c.template)
	if err != nil {
		return err
	}
	if err := checkNoSecrets(source, c.settings); err != nil {
		return err
	}
	var params launch.Params
	if len(c.zones) > 0 {
		params.Zone = c.zones[0]
	}
	settings, err := c.stackSettings(source, params)
	if err != nil {
		return err
	}
	return c.checkSecretsGiven(source, settings)
}

// Check implements environs.Checker. It reads only the controller's own record.
func (e *environ) Check(spec machine.Spec) error {
	params := launch.Params{Base: spec.Base, Constraints: spec.Constraints, Settings: spec.Settings}
	if types := spec.Constraints.InstanceTypes; len(types) > 0 {
		params.InstanceType = types[0]
	}
	c := e.cloud.Load()
	source, err := e.stacks.Template(context.Background(), c.template)
	if err != nil {
		return err
	}
	if err := checkNoSecrets(source, model.Settings(spec.Settings)); err != nil {
		return err
	}
	_, err = c.stackSettings(source, params)
	return err
}

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	return e.stacks.List(ctx)
}
