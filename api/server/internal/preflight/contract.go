package preflight

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/contract"
	"github.com/croftworks/croft/state"
)

// ContractTrial describes one run of `croft cloud check`.
type ContractTrial struct {
	Cloud inventory.Cloud

	// Base is the image of the trial's instances, or empty for the default.
	Base string

	// Lag is how long the cloud's list may take to show a change.
	Lag time.Duration

	// Report is called with the outcome of each rule. If it fails, the trial ends.
	Report func(RuleOutcome) error

	// AwaitRemoval waits for a model of the trial, whose removal has just been asked for.
	AwaitRemoval func(context.Context, *state.Model)
}

// RuleOutcome is how a cloud did on one rule of the contract.
type RuleOutcome struct {
	Rule   string
	Result contract.Result

	// Message says, without secrets, why the rule failed or was skipped.
	Message string
}

// TryContract tries each rule that a cloud must keep, with real instances. Those belong to
// temporary models, which it removes at the end.
func (c *Checker) TryContract(ctx context.Context, trial ContractTrial) error {
	secrets, err := c.State.Secrets(ctx, trial.Cloud.Credential)
	if err != nil {
		return err
	}
	secretValues, _ := secrets.Split(c.plainKeys(ctx, trial.Cloud))
	discovery, err := c.State.Discovery()
	if err != nil {
		return err
	}

	// The clean-up must run even if the user has hung up.
	cleanupCtx := context.WithoutCancel(ctx)
	openFor := func(owner instance.Tags) (openCloud, error) {
		m := inventory.Model{UUID: model.UUID(owner[instance.TagModel]), Config: config.Default()}
		return c.openWith(cleanupCtx, trial.Cloud, secrets, m)
	}
	contractConfig := contract.Config{
		Base:       trial.Base,
		Lag:        trial.Lag,
		Controller: discovery.Controller,
		Open: func(owner instance.Tags) (environs.Environ, error) {
			opened, err := openFor(owner)
			return opened.environ, err
		},
	}
	for i := range contractConfig.Owners {
		trialModel, err := c.addTrialModel(ctx, trial.Cloud)
		if err != nil {
			return err
		}
		owner := c.ownerTags(trialModel.UUID())
		contractConfig.Owners[i] = owner
		defer func() {
			// A model that may still have instances stays, so that its provisioner destroys them.
			if opened, err := openFor(owner); err == nil && opened.listsNothingOf(cleanupCtx, owner) {
				trial.removeModel(cleanupCtx, trialModel)
			}
		}()
	}

	for _, rule := range contract.Rules() {
		result, ruleErr := rule.Try(ctx, contractConfig)
		outcome := RuleOutcome{Rule: rule.Name, Result: result}
		if ruleErr != nil {
			outcome.Message = launch.Scrub(ruleErr.Error(), secretValues...)
		}
		if err := trial.Report(outcome); err != nil {
			return errors.Trace(err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil
}

// addTrialModel adds a model to own a trial's instances. No machine holds those, so to the model's
// provisioner they are strays. It destroys, after an hour, any that a trial has left behind.
func (c *Checker) addTrialModel(ctx context.Context, cloud inventory.Cloud) (*state.Model, error) {
	name := "check-" + strings.ToLower(rand.Text()[:8])
	values := config.Values{"provisioner-harvest-mode": string(config.HarvestAll), "harvest-grace": "1h"}
	uuid, err := c.State.AddModel(ctx, "", name, cloud.Name, values)
	if err != nil {
		return nil, err
	}
	return c.State.Model(uuid), nil
}

// listsNothingOf reports whether the cloud gives a list, whole or partial, that has no instance of
// an owner.
func (o openCloud) listsNothingOf(ctx context.Context, owner instance.Tags) bool {
	listed, err := o.listInstances(ctx)
	if err != nil && !errors.HasType[*environs.Unlisted](err) {
		return false
	}
	return !slices.ContainsFunc(listed, func(found instance.Instance) bool { return found.Tags.Has(owner) })
}

// removeModel removes a model of the trial. If that fails, the model stays for a user to remove.
func (t ContractTrial) removeModel(ctx context.Context, m *state.Model) {
	const force = true
	if err := m.Remove(ctx, force); err != nil {
		return
	}
	t.AwaitRemoval(ctx, m)
}
