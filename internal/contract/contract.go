// Package contract has the rules that every broker must keep, and tries them with real instances.
// Tests run the rules through testing/brokertest, and a controller runs them for
// "croft cloud check". Begin reading at [Rules].
package contract

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// Config says which broker to try.
type Config struct {
	// Open opens the broker for an owner.
	Open func(owner instance.Tags) (environs.Environ, error)

	// Owners has the tags of two owners. Neither may have any instance, since every instance with
	// their tags is destroyed.
	Owners [2]instance.Tags

	// Controller is the controller that the instances' agents are told to join. They need not
	// succeed in joining.
	Controller launch.Controller

	// Base is the image to start, or "" for the cloud's default.
	Base string

	// Lag is how long a list may take to show a change.
	Lag time.Duration
}

// Result says how the trial of a rule has ended.
type Result string

// The results. A rule is skipped if the cloud has no room for the rule's instances.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// errNoRoom marks the error of a start that failed for want of capacity.
const errNoRoom = errors.ConstError("the cloud has no room")

// Rule is one promise that a broker must keep.
type Rule struct {
	// Name states the promise.
	Name string

	// check returns an error if the broker breaks the promise. Most rules need only one owner.
	check func(ctx context.Context, owner, otherOwner *ownerClient) error
}

// Try tries the rule. It then destroys all instances that the rule has started, even if ctx has
// ended. The error says why the result is not Passed.
func (r Rule) Try(ctx context.Context, config Config) (Result, error) {
	owner := &ownerClient{config: config, tags: config.Owners[0]}
	if err := owner.open(); err != nil {
		return Failed, err
	}
	otherOwner := &ownerClient{config: config, tags: config.Owners[1]}
	if err := otherOwner.open(); err != nil {
		return Failed, err
	}

	err := r.check(ctx, owner, otherOwner)

	cleanUpCtx := context.WithoutCancel(ctx)
	err = addCleanUpError(err, owner.cleanUp(cleanUpCtx))
	err = addCleanUpError(err, otherOwner.cleanUp(cleanUpCtx))

	switch {
	case err == nil:
		return Passed, nil
	case errors.Is(err, errNoRoom):
		return Skipped, err
	default:
		return Failed, err
	}
}

// addCleanUpError combines a rule's error with that of its clean-up. Either may be nil.
func addCleanUpError(ruleErr, cleanUpErr error) error {
	switch {
	case cleanUpErr == nil:
		return ruleErr
	case ruleErr == nil:
		return errors.Annotate(cleanUpErr, "cannot clean up")
	default:
		// The rule's error is not wrapped, so that a failed clean-up is never taken for a skip.
		return errors.Errorf("%v; and cannot clean up: %v", ruleErr, cleanUpErr)
	}
}
