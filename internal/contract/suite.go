// Package contract has the rules that every broker must keep, and tries them with real
// instances. Tests run it, and so does a controller for a cloud of its own.
package contract

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

// Config says which broker to try.
type Config struct {
	// Open opens it for an owner. Both Owners must have no instances.
	Open   func(owner instance.Tags) (environs.Environ, error)
	Owners [2]instance.Tags

	// Controller is what the instances' agents are told. They need not join.
	Controller launch.Controller
	Base       string

	// Lag is how long a list may take to show a change.
	Lag time.Duration
}

// Result says how a rule fared.
type Result string

// The results. A rule is skipped if the cloud has no room for its instances.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Rule is one promise.
type Rule struct {
	Name string
	try  func(ctx context.Context, s, other *suite) error
}

// callPatience is how long one call to the cloud may take.
const callPatience = 10 * time.Minute

const errNoRoom = errors.ConstError("the cloud has no room")

// Try tries the rule, and destroys all that it started even if ctx has ended. The
// error says why the result is not Passed.
func (r Rule) Try(ctx context.Context, config Config) (Result, error) {
	s, other := &suite{Config: config, owner: config.Owners[0]}, &suite{Config: config, owner: config.Owners[1]}
	for _, each := range []*suite{s, other} {
		if err := each.open(); err != nil {
			return Failed, err
		}
	}
	err := r.try(ctx, s, other)
	for _, each := range []*suite{s, other} {
		if left := each.cleanUp(context.WithoutCancel(ctx)); left != nil && err == nil {
			err = errors.Annotate(left, "cannot clean up")
		} else if left != nil {
			err = errors.Errorf("%v; and cannot clean up: %v", err, left)
		}
	}
	switch {
	case err == nil:
		return Passed, nil
	case errors.Is(err, errNoRoom):
		return Skipped, err
	}
	return Failed, err
}

// A suite is one owner's view of the broker.
type suite struct {
	Config
	owner   instance.Tags
	environ environs.Environ

	turns atomic.Int64

	// made has the ids that starts returned. Unsure is set if one that failed may have made another.
	made   sync.Map
	unsure atomic.Bool
}

func call[T any](ctx context.Context, what string, fn func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	value, err := cloudcall.Do(ctx, fn)
	return value, errors.Annotatef(err, "cannot %s", what)
}

func (s *suite) open() (err error) {
	s.environ, err = s.Open(s.owner)
	return errors.Annotate(err, "cannot open the cloud")
}

func (s *suite) honoursTokens() bool {
	broker, ok := s.environ.(environs.Idempotent)
	return ok && broker.HonoursTokens()
}

// zones returns the cloud's zones, from another one each time, or only "".
func (s *suite) zones(ctx context.Context) (zones []string, err error) {
	if broker, ok := s.environ.(environs.Zoned); ok {
		zones, err = call(ctx, "list the zones", broker.Zones)
	}
	if len(zones) == 0 {
		return []string{""}, err
	}
	first := int(s.turns.Add(1)) % len(zones)
	return slices.Concat(zones[first:], zones[:first]), err
}

func (s *suite) params(zone string) launch.Params {
	token, tags := instance.NewToken(), maps.Clone(s.owner)
	tags[instance.TagMachine], tags[instance.TagToken], tags["quoted"] = "0", string(token), `a"b'$(c)`
	return launch.Params{
		Machine: "0", Name: "contract-0", Token: token, Tags: tags, Zone: zone, Base: s.Base, ImageStream: "released",
		Agent: launch.Agent{Controller: s.Controller, Model: model.UUID(s.owner[instance.TagModel]), Machine: "0", JoinSecret: "join-secret"},
	}
}

// startWith makes one call to start an instance.
func (s *suite) startWith(ctx context.Context, params launch.Params) (instance.Instance, error) {
	in, err := call(ctx, "start an instance", func(ctx context.Context) (instance.Instance, error) { return s.environ.StartInstance(ctx, params) })
	if err == nil {
		s.made.Store(in.ID, nil)
		return in, in.ID.Validate()
	}
	if !environs.Classify(err).NothingCreated {
		s.unsure.Store(true)
	}
	if environs.Classify(err).Kind == environs.Capacity {
		err = errors.WithType(err, errNoRoom)
	}
	return in, err
}

// A start is an instance, and what it was started with.
type start struct {
	instance.Instance
	params launch.Params
}

// start starts an instance in a zone that has room, as a provisioner would.
func (s *suite) start(ctx context.Context) (started start, err error) {
	zones, err := s.zones(ctx)
	for i := 0; i < len(zones) && (err == nil || errors.Is(err, errNoRoom)); i++ {
		started.params = s.params(zones[i])
		if started.Instance, err = s.startWith(ctx, started.params); err == nil {
			break
		}
	}
	return started, err
}

func (s *suite) destroy(ctx context.Context, ids ...instance.ID) error {
	_, err := call(ctx, "destroy", func(ctx context.Context) (struct{}, error) { return struct{}{}, s.environ.DestroyInstances(ctx, ids) })
	return err
}

func (s *suite) list(ctx context.Context) ([]instance.Instance, error) {
	all, err := call(ctx, "list", s.environ.Instances)
	if errors.HasType[*environs.Unlisted](err) {
		err = nil // nothing can have started there
	}
	return slices.DeleteFunc(all, func(in instance.Instance) bool { return !in.Tags.Has(s.owner) }), err
}

func ids(all []instance.Instance) []instance.ID {
	var ids []instance.ID
	for _, in := range all {
		ids = append(ids, in.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// await lists until the list holds, or has had its time to.
func (s *suite) await(ctx context.Context, holds func([]instance.Instance) bool) (listed []instance.Instance, err error) {
	for deadline := time.Now().Add(s.Lag); ; time.Sleep(s.Lag / 20) {
		late := !time.Now().Before(deadline)
		if listed, err = s.list(ctx); err != nil || late || holds(listed) {
			return listed, err
		}
	}
}

// expect waits until the owner's list has exactly these instances, and returns it.
func (s *suite) expect(ctx context.Context, want ...instance.ID) ([]instance.Instance, error) {
	slices.Sort(want)
	listed, err := s.await(ctx, func(listed []instance.Instance) bool { return slices.Equal(ids(listed), want) })
	if err == nil && !slices.Equal(ids(listed), want) {
		err = errors.Errorf("the list has %v with the owner's tags, and should have %v", ids(listed), want)
	}
	return listed, err
}

// cleanUp also destroys what a list that is wrong would hide.
func (s *suite) cleanUp(ctx context.Context) error {
	if s.unsure.Load() {
		time.Sleep(s.Lag)
	}
	left, listErr := s.list(ctx)
	doomed := ids(left)
	for id := range s.made.Range {
		doomed = append(doomed, id.(instance.ID))
	}
	if doomed = slices.Compact(slices.Sorted(slices.Values(doomed))); len(doomed) > 0 {
		if err := s.destroy(ctx, doomed...); err != nil {
			return errors.Annotatef(err, "instances %v", doomed)
		}
	}
	if listErr != nil {
		return listErr
	}
	_, err := s.expect(ctx)
	return err
}
