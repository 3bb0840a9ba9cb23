// Package brokertest is the contract that every broker must pass.
package brokertest

import (
	"cmp"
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
	// Provider is the one to test.
	Provider environs.Provider

	// Open is what the provider is opened with. The suite sets Owner, and Dir if
	// it is empty.
	Open environs.OpenParams

	// Controller is what the instances' agents are told. They need not join.
	Controller launch.Controller

	// Base is the image to start, if not the cloud's default.
	Base string

	// Lag is how long a list may take to show a change.
	Lag time.Duration
}

// Run tests a broker against the real thing, and destroys all that it started. The
// cloud needs room for four instances.
func Run(t *testing.T, config Config) {
	for _, rule := range contract.Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			params := config.Open
			params.Dir = cmp.Or(params.Dir, t.TempDir())
			open := func(owner instance.Tags) (environs.Environ, error) {
				params.Owner = owner
				environ, err := config.Provider.Open(params)
				if err != nil {
					return nil, err
				}
				return environ, environ.SetConfig(params.Config)
			}
			_, err := rule.Try(t.Context(), contract.Config{
				Open: open, Owners: [2]instance.Tags{newOwner(), newOwner()}, Controller: config.Controller, Base: config.Base, Lag: config.Lag,
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func newOwner() instance.Tags {
	return provision.OwnerTags(uuid.NewString(), model.UUID(uuid.NewString()), machine.CloudOwner)
}
