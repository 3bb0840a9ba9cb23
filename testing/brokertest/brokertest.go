// Package brokertest is the contract that every broker must pass.
package brokertest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// Config says which broker to test.
type Config struct {
	Provider environs.Provider

	// Open is what the provider is opened with. The suite sets Owner, and Dir if
	// it is empty.
	Open environs.OpenParams

	// Controller is what the instances' agents are told. They need not join.
	Controller launch.Controller

	// Lag is how long a list may take to show a change.
	Lag time.Duration
}

// Run tests a broker against the real thing, and destroys all that it started.
func Run(t *testing.T, config Config) {
	for name, test := range map[string]func(*suite){
		"AStartedInstanceIsListedWithItsTags":  (*suite).startedIsListed,
		"EachTokenGetsAnInstanceOfItsOwn":      (*suite).concurrentStarts,
		"DestroyEndsOnlyTheNamedInstances":     (*suite).destroyIsExact,
		"DestroyingWhatIsGoneIsNoError":        (*suite).destroyIsIdempotent,
		"InstancesOutliveTheEnvironThatBegan":  (*suite).survivesReopening,
		"AStartThatIsCancelledHidesNothing":    (*suite).cancelledStart,
		"HonouredTokensAndZonesAreAsPromised":  (*suite).optionalPromises,
		"TwoOwnersInstancesAreToldApartByTags": (*suite).ownersAreApart,
	} {
		t.Run(name, func(t *testing.T) { test(newSuite(t, config)) })
	}
}

type suite struct {
	t       *testing.T
	config  Config
	environ environs.Environ
}

func newSuite(t *testing.T, config Config) *suite {
	config.Open.Owner = provision.OwnerTags(uuid.NewString(), model.UUID(uuid.NewString()), machine.CloudOwner)
	if config.Open.Dir == "" {
		config.Open.Dir = t.TempDir()
	}
	s := &suite{t: t, config: config}
	s.open()
	t.Cleanup(func() {
		time.Sleep(config.Lag)
		if left := s.list(); len(left) > 0 {
			s.destroy(ids(left)...)
		}
		s.expect()
	})
	return s
}

func (s *suite) must(what string, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("cannot %s: %v", what, err)
	}
}

func (s *suite) open() {
	var err error
	s.environ, err = s.config.Provider.Open(s.config.Open)
	s.must("open the environ", err)
}

func (s *suite) params() launch.Params {
	token, owner := instance.NewToken(), s.config.Open.Owner
	tags := provision.OwnerTags(owner[instance.TagController], model.UUID(owner[instance.TagModel]), machine.CloudOwner)
	tags[instance.TagMachine], tags[instance.TagToken], tags["quoted"] = "0", string(token), `a"b'$(c)`
	return launch.Params{
		Machine: "0", Name: "contract-0", Token: token, Tags: tags, ImageStream: "released",
		Agent: launch.Agent{Controller: s.config.Controller, Model: model.UUID(owner[instance.TagModel]), Machine: "0", JoinSecret: "join-secret"},
	}
}

func (s *suite) start(params launch.Params) instance.Instance {
	s.t.Helper()
	in, err := s.environ.StartInstance(s.t.Context(), params)
	s.must("start an instance", err)
	s.must("use its id", in.ID.Validate())
	return in
}

func (s *suite) destroy(ids ...instance.ID) {
	s.t.Helper()
	s.must("destroy", s.environ.DestroyInstances(context.Background(), ids))
}

func (s *suite) list() []instance.Instance {
	s.t.Helper()
	all, err := s.environ.Instances(context.Background())
	s.must("list", err)
	return slices.DeleteFunc(all, func(in instance.Instance) bool { return !in.Tags.Has(s.config.Open.Owner) })
}

func ids(all []instance.Instance) []instance.ID {
	var ids []instance.ID
	for _, in := range all {
		ids = append(ids, in.ID)
	}
	slices.Sort(ids)
	return ids
}

// expect waits until the owner's list has exactly these instances, and returns it.
func (s *suite) expect(want ...instance.ID) []instance.Instance {
	s.t.Helper()
	slices.Sort(want)
	for deadline := time.Now().Add(s.config.Lag); ; time.Sleep(s.config.Lag / 20) {
		late := !time.Now().Before(deadline)
		listed := s.list()
		if slices.Equal(ids(listed), want) {
			return listed
		}
		if late {
			s.t.Fatalf("the list has %v, not %v", ids(listed), want)
		}
	}
}

func (s *suite) startedIsListed() {
	params := s.params()
	if listed := s.expect(s.start(params).ID)[0]; !listed.Tags.Has(params.Tags) || listed.Power != instance.On {
		s.t.Errorf("it is listed as %+v, and should be on, with the tags %v", listed, params.Tags)
	}
}

func (s *suite) concurrentStarts() {
	started := make([]instance.Instance, 4)
	errs := make([]error, len(started))
	var group sync.WaitGroup
	for i := range started {
		group.Go(func() { started[i], errs[i] = s.environ.StartInstance(s.t.Context(), s.params()) })
	}
	group.Wait()
	for _, err := range errs {
		s.must("start instances side by side", err)
	}
	s.expect(ids(started)...)
}

func (s *suite) destroyIsExact() {
	a, b, c := s.start(s.params()), s.start(s.params()), s.start(s.params())
	s.destroy(a.ID, c.ID)
	s.expect(b.ID)
}

func (s *suite) destroyIsIdempotent() {
	gone, there := s.start(s.params()), s.start(s.params())
	s.destroy(gone.ID)
	s.destroy(gone.ID, there.ID)
	s.expect()
}

func (s *suite) survivesReopening() {
	in := s.start(s.params())
	s.open()
	s.must("set the config", s.environ.SetConfig(s.config.Open.Config))
	s.expect(in.ID)
}

// cancelledStart leaves it to the clean-up to see that whatever was made is listed
// and can be destroyed.
func (s *suite) cancelledStart() {
	for _, patience := range []time.Duration{0, 2 * time.Millisecond, 15 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(s.t.Context(), patience)
		params := s.params()
		_, err := s.environ.StartInstance(ctx, params)
		cancel()
		time.Sleep(s.config.Lag)
		made := slices.ContainsFunc(s.list(), func(in instance.Instance) bool { return in.Tags.Token() == params.Token })
		if (err == nil && !made) || (err != nil && made && environs.Classify(err).NothingCreated) {
			s.t.Errorf("the start returned %v, and it is %v that it made an instance", err, made)
		}
		if broker, ok := s.environ.(environs.Idempotent); ok && broker.HonoursTokens() {
			in := s.start(params)
			s.expect(in.ID)
			s.destroy(in.ID)
		}
	}
}

func (s *suite) optionalPromises() {
	params := s.params()
	if broker, ok := s.environ.(environs.Zoned); ok {
		zones, err := broker.Zones(s.t.Context())
		s.must("list the zones", err)
		if len(zones) > 0 {
			params.Zone = zones[len(zones)-1]
		}
	}
	in := s.start(params)
	if in.Zone != "" && params.Zone != "" && in.Zone != params.Zone {
		s.t.Errorf("it is in zone %q, not %q", in.Zone, params.Zone)
	}
	if broker, ok := s.environ.(environs.Idempotent); ok && broker.HonoursTokens() {
		s.open()
		if again := s.start(params); again.ID != in.ID {
			s.t.Errorf("one token gave %s and %s", in.ID, again.ID)
		}
	}
	s.expect(in.ID)
}

func (s *suite) ownersAreApart() {
	other := newSuite(s.t, s.config)
	mine, theirs := s.start(s.params()), other.start(other.params())
	s.expect(mine.ID)
	other.expect(theirs.ID)
}
