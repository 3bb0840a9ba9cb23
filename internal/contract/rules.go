package contract

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// Rules returns the whole contract.
func Rules() []Rule {
	return []Rule{
		{Name: "a started instance is listed with its tags", try: startedIsListed},
		{Name: "each token gets an instance of its own", try: concurrentStarts},
		{Name: "destroy ends only the named instances", try: destroyIsExact},
		{Name: "destroying what is gone is no error", try: destroyIsIdempotent},
		{Name: "instances outlive the program that started them", try: survivesReopening},
		{Name: "a start that is canceled hides nothing", try: canceledStart},
		{Name: "honoured tokens and zones are as promised", try: optionalPromises},
		{Name: "two owners' instances are told apart by their tags", try: ownersAreApart},
	}
}

// startMany starts instances side by side.
func (s *suite) startMany(ctx context.Context, n int) ([]instance.ID, error) {
	started := make([]instance.ID, n)
	var group errgroup.Group
	for i := range started {
		group.Go(func() error {
			in, err := s.start(ctx)
			started[i] = in.ID
			return err
		})
	}
	return started, group.Wait()
}

func startedIsListed(ctx context.Context, s, _ *suite) error {
	in, err := s.start(ctx)
	if err != nil {
		return err
	}
	listed, err := s.expect(ctx, in.ID)
	switch {
	case err != nil:
		return err
	case !listed[0].Tags.Has(in.params.Tags):
		return errors.Errorf("it is listed with the tags %v, and was started with %v", listed[0].Tags, in.params.Tags)
	case listed[0].Power != instance.On:
		return errors.New("it is not listed as running")
	}
	return nil
}

func concurrentStarts(ctx context.Context, s, _ *suite) error {
	started, err := s.startMany(ctx, 4)
	if err == nil {
		_, err = s.expect(ctx, started...)
	}
	return err
}

func destroyIsExact(ctx context.Context, s, _ *suite) error {
	started, err := s.startMany(ctx, 3)
	if err == nil {
		err = s.destroy(ctx, started[0], started[2])
	}
	if err == nil {
		_, err = s.expect(ctx, started[1])
	}
	return err
}

func destroyIsIdempotent(ctx context.Context, s, _ *suite) error {
	started, err := s.startMany(ctx, 2)
	if err == nil {
		err = s.destroy(ctx, started[0])
	}
	if err == nil {
		err = s.destroy(ctx, started...)
	}
	if err == nil {
		_, err = s.expect(ctx)
	}
	return err
}

func survivesReopening(ctx context.Context, s, _ *suite) error {
	in, err := s.start(ctx)
	if err == nil {
		err = s.open()
	}
	if err == nil {
		_, err = s.expect(ctx, in.ID)
	}
	return err
}

// canceledStart leaves it to the clean-up to see that whatever was made is listed and
// can be destroyed.
func canceledStart(ctx context.Context, s, _ *suite) error {
	for _, patience := range []time.Duration{0, 15 * time.Millisecond, 150 * time.Millisecond} {
		if err := s.cancelAfter(ctx, patience); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) cancelAfter(ctx context.Context, patience time.Duration) error {
	zones, err := s.zones(ctx)
	if err != nil {
		return err
	}
	params := s.params(zones[0])
	short, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, failure := s.startWith(short, params)
	if failure != nil && environs.Classify(failure).NothingCreated {
		listed, err := s.list(ctx)
		if slices.ContainsFunc(listed, func(in instance.Instance) bool { return in.Tags.Token() == params.Token }) {
			return errors.Errorf("the start vouched that it made nothing, and its instance is listed (%v)", failure)
		}
		if err != nil {
			return err
		}
	}
	if !s.honoursTokens() {
		return nil
	}
	in, err := s.startWith(ctx, params)
	if err == nil {
		_, err = s.expect(ctx, in.ID)
	}
	if err != nil {
		return errors.Annotate(err, "with the same token again")
	}
	return s.destroy(ctx, in.ID)
}

func optionalPromises(ctx context.Context, s, _ *suite) error {
	in, err := s.start(ctx)
	if err != nil {
		return err
	}
	if asked := in.params.Zone; in.Zone != "" && asked != "" && in.Zone != asked {
		return errors.Errorf("it is in zone %q, and %q was asked for", in.Zone, asked)
	}
	if s.honoursTokens() {
		if err := s.open(); err != nil {
			return err
		}
		again, err := s.startWith(ctx, in.params)
		if err != nil {
			return errors.Errorf("with the same token again: %v", err)
		}
		if again.ID != in.ID {
			return errors.Errorf("one token gave the instances %s and %s", in.ID, again.ID)
		}
	}
	_, err = s.expect(ctx, in.ID)
	return err
}

func ownersAreApart(ctx context.Context, s, other *suite) error {
	mine, err := s.start(ctx)
	if err != nil {
		return err
	}
	theirs, err := other.start(ctx)
	if err == nil {
		_, err = s.expect(ctx, mine.ID)
	}
	if err == nil {
		_, err = other.expect(ctx, theirs.ID)
	}
	return err
}
