// Package terraform is the type of cloud that any Terraform or OpenTofu module can implement.
//
// Each instance is a stack of the cloud's template, and is named after its token. To start an
// instance is to apply its stack, and to destroy one is to destroy its stack. Both are ordinary
// jobs, which jobs.go waits for. variables.go turns a start's parameters into the stack's
// variables.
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

// Provider is the type "terraform". Only a controller has stacks, so only a provider that
// WithStacks has returned can be opened.
type Provider struct {
	stacksOf func(model.UUID) stackcloud.Instances
}

// The settings var.KEY are variables of the template, and executor-tag.KEY are tags of its jobs.
const (
	variablePrefix    = "var."
	executorTagPrefix = "executor-tag."
)

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:   "terraform",
		Blind:  true,
		Remote: func(model.Settings) bool { return true },
		Settings: []environs.Setting{
			{
				Name:     "template",
				Doc:      "NAME or NAME@VERSION of a template that declares one machine",
				Required: true,
				Refers:   environs.Template,
			},
			{Name: variablePrefix + "KEY", Doc: "a variable of the template", Overridable: true},
			{Name: executorTagPrefix + "KEY", Doc: "a tag that the executor of its jobs must have"},
			{Name: "zones", Doc: "the values for croft_zone, with commas"},
		},
	}
}

// WithStacks returns a provider that finds the stacks of each model with stacksOf.
func (Provider) WithStacks(stacksOf func(model.UUID) stackcloud.Instances) environs.Provider {
	return Provider{stacksOf: stacksOf}
}

// Open implements environs.Provider.
func (p Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	if p.stacksOf == nil {
		return nil, errors.New("a cloud of type terraform needs a controller")
	}
	e := &environ{stacks: p.stacksOf(model.UUID(params.Owner[instance.TagModel]))}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ is the broker for one model's instances.
type environ struct {
	stacks stackcloud.Instances

	// cloud is replaced as a whole when the config changes, so each call works with one config.
	cloud atomic.Pointer[cloud]
}

// A cloud is one version of the cloud's config, parsed.
type cloud struct {
	settings     model.Settings
	secrets      model.Secrets
	template     template.Ref
	executorTags job.Tags
	zones        []string
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	ref, err := template.ParseRef(config.Settings["template"])
	if err != nil {
		return err
	}
	var zones []string
	if list := config.Settings["zones"]; list != "" {
		zones, err = constraints.ParseNames("zone", list)
		if err != nil {
			return err
		}
	}
	// The credential becomes part of the engine's environment.
	for name, value := range config.Secrets {
		if err := stack.CheckEnv(name, value); err != nil {
			return errors.Annotate(err, "its credential")
		}
	}
	executorTags := job.Tags(settingsUnder(executorTagPrefix, config.Settings))
	if err := executorTags.Validate(); err != nil {
		return err
	}

	e.cloud.Store(&cloud{
		settings:     config.Settings,
		secrets:      config.Secrets,
		template:     ref,
		executorTags: executorTags,
		zones:        zones,
	})
	return nil
}

// settingsUnder returns the settings whose names begin with prefix, by the rest of their names.
func settingsUnder(prefix string, settings model.Settings) map[string]string {
	found := map[string]string{}
	for name, value := range settings {
		if key, ok := strings.CutPrefix(name, prefix); ok {
			found[key] = value
		}
	}
	return found
}

// HonoursTokens implements environs.Idempotent. The token names the stack.
func (*environ) HonoursTokens() bool { return true }

// ListsAreConsistent implements environs.Consistent. A stack is recorded before its first job runs.
func (*environ) ListsAreConsistent() bool { return true }

// Zones implements environs.Zoned.
func (e *environ) Zones(context.Context) ([]string, error) { return e.cloud.Load().zones, nil }

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	return e.stacks.List(ctx)
}

// Verify implements environs.Verifier. It checks the cloud's settings against the template. A
// required variable may be missing, since a pool can still set it, unless the variable is
// sensitive.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	tmpl, err := e.stacks.Template(ctx, c.template)
	if err != nil {
		return err
	}
	if err := checkNoSensitiveSettings(tmpl, c.settings); err != nil {
		return err
	}

	// If the cloud has zones, every start names one, so the template must take a zone.
	var sampleStart launch.Params
	if len(c.zones) > 0 {
		sampleStart.Zone = c.zones[0]
	}
	settings, err := c.stackSettings(tmpl, sampleStart)
	if err != nil {
		return err
	}
	return c.checkCredentialHasSensitiveVariables(tmpl, settings)
}

// Check implements environs.Checker. It reads the template from the controller's own database,
// and so does not call the cloud.
func (e *environ) Check(spec machine.Spec) error {
	c := e.cloud.Load()
	tmpl, err := e.stacks.Template(context.Background(), c.template)
	if err != nil {
		return err
	}
	if err := checkNoSensitiveSettings(tmpl, model.Settings(spec.Settings)); err != nil {
		return err
	}

	sampleStart := launch.Params{Base: spec.Base, Constraints: spec.Constraints, Settings: spec.Settings}
	if instanceTypes := spec.Constraints.InstanceTypes; len(instanceTypes) > 0 {
		sampleStart.InstanceType = instanceTypes[0]
	}
	_, err = c.stackSettings(tmpl, sampleStart)
	return err
}
