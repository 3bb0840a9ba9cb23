package contract

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// Rules returns the whole contract.
func Rules() []Rule {
	return []Rule{
		{Name: "a started instance is listed with its tags", check: checkStartedIsListed},
		{Name: "each token gets an instance of its own", check: checkConcurrentStarts},
		{Name: "destroy ends only the named instances", check: checkDestroyIsExact},
		{Name: "destroying what is gone is no error", check: checkDestroyIsIdempotent},
		{Name: "instances outlive the program that started them", check: checkInstancesSurviveReopening},
		{Name: "a start that is canceled hides nothing", check: checkCanceledStarts},
		{Name: "honoured tokens and zones are as promised", check: checkTokensAndZones},
		{Name: "two owners' instances are told apart by their tags", check: checkOwnersAreApart},
	}
}

func checkStartedIsListed(ctx context.Context, owner, _ *ownerClient) error {
	started, err := owner.start(ctx)
	if err != nil {
		return err
	}
	list, err := owner.awaitList(ctx, started.ID)
	if err != nil {
		return err
	}

	listed := list[0]
	if !listed.Tags.Has(started.params.Tags) {
		return errors.Errorf("it is listed with the tags %v, and was started with %v", listed.Tags, started.params.Tags)
	}
	if listed.Power != instance.On {
		return errors.New("it is not listed as running")
	}
	return nil
}

func checkConcurrentStarts(ctx context.Context, owner, _ *ownerClient) error {
	ids, err := owner.startMany(ctx, 4)
	if err != nil {
		return err
	}
	return owner.expectList(ctx, ids...)
}

func checkDestroyIsExact(ctx context.Context, owner, _ *ownerClient) error {
	ids, err := owner.startMany(ctx, 3)
	if err != nil {
		return err
	}
	if err := owner.destroy(ctx, ids[0], ids[2]); err != nil {
		return err
	}
	return owner.expectList(ctx, ids[1])
}

func checkDestroyIsIdempotent(ctx context.Context, owner, _ *ownerClient) error {
	ids, err := owner.startMany(ctx, 2)
	if err != nil {
		return err
	}
	if err := owner.destroy(ctx, ids[0]); err != nil {
		return err
	}
	// The instance that is gone must neither fail the call, nor spare the other one.
	if err := owner.destroy(ctx, ids...); err != nil {
		return err
	}
	return owner.expectList(ctx)
}

func checkInstancesSurviveReopening(ctx context.Context, owner, _ *ownerClient) error {
	started, err := owner.start(ctx)
	if err != nil {
		return err
	}
	if err := owner.open(); err != nil {
		return err
	}
	return owner.expectList(ctx, started.ID)
}

// checkCanceledStarts cancels starts at several moments. The clean-up that follows every rule then
// checks that whatever those starts have made can be destroyed.
func checkCanceledStarts(ctx context.Context, owner, _ *ownerClient) error {
	for _, delay := range []time.Duration{0, 15 * time.Millisecond, 150 * time.Millisecond} {
		if err := checkStartCanceledAfter(ctx, owner, delay); err != nil {
			return err
		}
	}
	return nil
}

func checkStartCanceledAfter(ctx context.Context, owner *ownerClient, delay time.Duration) error {
	zones, err := owner.zones(ctx)
	if err != nil {
		return err
	}
	params := owner.newParams(zones[0])

	shortCtx, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	_, startErr := owner.startWith(shortCtx, params)
	if startErr != nil && environs.Classify(startErr).NothingCreated {
		if err := checkNothingWasCreated(ctx, owner, params.Token, startErr); err != nil {
			return err
		}
	}
	if !owner.honoursTokens() {
		return nil
	}

	// Repeating the start must leave exactly one instance, however far the first start came.
	repeated, err := owner.startWith(ctx, params)
	if err != nil {
		return errors.Annotate(err, "with the same token again")
	}
	if err := owner.expectList(ctx, repeated.ID); err != nil {
		return errors.Annotate(err, "with the same token again")
	}
	return owner.destroy(ctx, repeated.ID)
}

// checkNothingWasCreated checks the promise in startErr that the start made no instance.
func checkNothingWasCreated(ctx context.Context, owner *ownerClient, token instance.Token, startErr error) error {
	// Even a list that has failed can show that the promise is broken.
	listed, listErr := owner.list(ctx)
	for _, inst := range listed {
		if inst.Tags.Token() == token {
			return errors.Errorf("the start vouched that it made nothing, and its instance is listed (%v)", startErr)
		}
	}
	return listErr
}

// checkTokensAndZones checks the promises of environs.Zoned and environs.Idempotent.
func checkTokensAndZones(ctx context.Context, owner, _ *ownerClient) error {
	started, err := owner.start(ctx)
	if err != nil {
		return err
	}
	wantedZone := started.params.Zone
	bothZonesKnown := started.Zone != "" && wantedZone != ""
	if bothZonesKnown && started.Zone != wantedZone {
		return errors.Errorf("it is in zone %q, and %q was asked for", started.Zone, wantedZone)
	}

	if owner.honoursTokens() {
		// Reopening exposes a broker that remembers tokens only in memory.
		if err := owner.open(); err != nil {
			return err
		}
		repeated, err := owner.startWith(ctx, started.params)
		if err != nil {
			// The cause is not wrapped: a repeat needs no room, so a lack of room is no reason to
			// skip.
			return errors.Errorf("with the same token again: %v", err)
		}
		if repeated.ID != started.ID {
			return errors.Errorf("one token gave the instances %s and %s", started.ID, repeated.ID)
		}
	}
	return owner.expectList(ctx, started.ID)
}

func checkOwnersAreApart(ctx context.Context, owner, otherOwner *ownerClient) error {
	ownersInstance, err := owner.start(ctx)
	if err != nil {
		return err
	}
	othersInstance, err := otherOwner.start(ctx)
	if err != nil {
		return err
	}
	if err := owner.expectList(ctx, ownersInstance.ID); err != nil {
		return err
	}
	return otherOwner.expectList(ctx, othersInstance.ID)
}
