// Package brokertest tests a provider against the contract that every broker must keep. Call
// [Run] from a test of your provider.
package brokertest

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/contract"
)

// Config says which broker to test.
type Config struct {
	// Provider is the provider to test.
	Provider environs.Provider

	// Open is what the provider is opened with. Run sets its Owner, and its Dir if that is empty.
	Open environs.OpenParams

	// Controller is the controller that the instances' agents are told to join. They need not
	// succeed in joining.
	Controller launch.Controller

	// Base is the image to start, or "" for the cloud's default.
	Base string

	// Lag is how long a list may take to show a change.
	Lag time.Duration
}

// Run tries each rule of the contract in a subtest. It starts real instances, and destroys all of
// them again. The cloud needs room for four instances at once, or the test fails.
func Run(t *testing.T, config Config) {
	for _, rule := range contract.Rules() {
		t.Run(rule.Name, func(t *testing.T) { tryRule(t, rule, config) })
	}
}

func tryRule(t *testing.T, rule contract.Rule, config Config) {
	if config.Open.Dir == "" {
		config.Open.Dir = t.TempDir()
	}
	_, err := rule.Try(t.Context(), contract.Config{
		Open:       config.openFor,
		Owners:     [2]instance.Tags{newOwner(), newOwner()},
		Controller: config.Controller,
		Base:       config.Base,
		Lag:        config.Lag,
	})
	if err != nil {
		t.Error(err)
	}
}

// openFor opens the provider for an owner.
func (c Config) openFor(owner instance.Tags) (environs.Environ, error) {
	params := c.Open
	params.Owner = owner
	environ, err := c.Provider.Open(params)
	if err != nil {
		return nil, err
	}
	// An environ must accept the config that it already has.
	if err := environ.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return environ, nil
}

// newOwner returns the tags of a new model in a new controller, which no instance can have yet.
func newOwner() instance.Tags {
	controllerUUID := uuid.NewString()
	modelUUID := model.UUID(uuid.NewString())
	return provision.OwnerTags(controllerUUID, modelUUID, machine.CloudOwner)
}
