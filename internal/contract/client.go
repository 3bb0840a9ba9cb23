package contract

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

// callTimeout is how long one call to the cloud may take.
const callTimeout = 10 * time.Minute

// An ownerClient calls the broker as one owner. It remembers what it has started, so that it can
// clean up afterwards.
type ownerClient struct {
	config  Config
	tags    instance.Tags
	environ environs.Environ

	// zoneRotation counts the calls of zones, each of which begins its list one zone further on.
	zoneRotation atomic.Int64

	// mayHaveStray is set once a start has failed without promising that it made nothing.
	mayHaveStray atomic.Bool

	// mu guards startedIDs, which has the ids that starts have returned.
	mu         sync.Mutex
	startedIDs []instance.ID
}

// callCloud makes one call with a timeout. If the call fails, the error begins "cannot ACTION".
func callCloud[T any](ctx context.Context, action string, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	value, err := cloudcall.Do(ctx, call)
	return value, errors.Annotatef(err, "cannot %s", action)
}

// open opens the broker anew, as a restarted controller would.
func (c *ownerClient) open() error {
	environ, err := c.config.Open(c.tags)
	if err != nil {
		return errors.Annotate(err, "cannot open the cloud")
	}
	c.environ = environ
	return nil
}

func (c *ownerClient) honoursTokens() bool {
	broker, ok := c.environ.(environs.Idempotent)
	return ok && broker.HonoursTokens()
}

// zones returns the zones in which to try a start. Each call has another zone first, which spreads
// the instances. For a cloud without zones, the list has one entry, "".
func (c *ownerClient) zones(ctx context.Context) ([]string, error) {
	broker, ok := c.environ.(environs.Zoned)
	if !ok {
		return []string{""}, nil
	}
	zones, err := callCloud(ctx, "list the zones", broker.Zones)
	if err != nil {
		return nil, err
	}
	if len(zones) == 0 {
		return []string{""}, nil
	}
	first := int(c.zoneRotation.Add(1)) % len(zones)
	return slices.Concat(zones[first:], zones[:first]), nil
}

// newParams returns the parameters of a start with a new token.
func (c *ownerClient) newParams(zone string) launch.Params {
	token := instance.NewToken()
	tags := maps.Clone(c.tags)
	tags[instance.TagMachine] = "0"
	tags[instance.TagToken] = string(token)
	// This value comes back changed from a broker that passes tags to a shell without quoting.
	tags["quoted"] = `a"b'$(c)`

	return launch.Params{
		Machine:     "0",
		Name:        "contract-0",
		Token:       token,
		Tags:        tags,
		Zone:        zone,
		Base:        c.config.Base,
		ImageStream: "released",
		Agent: launch.Agent{
			Controller: c.config.Controller,
			Model:      model.UUID(c.tags[instance.TagModel]),
			Machine:    "0",
			JoinSecret: "join-secret",
		},
	}
}

// startWith makes one call to start an instance.
func (c *ownerClient) startWith(ctx context.Context, params launch.Params) (instance.Instance, error) {
	started, err := callCloud(ctx, "start an instance", func(ctx context.Context) (instance.Instance, error) {
		return c.environ.StartInstance(ctx, params)
	})
	if err != nil {
		failure := environs.Classify(err)
		if !failure.NothingCreated {
			c.mayHaveStray.Store(true)
		}
		if failure.Kind == environs.Capacity {
			return instance.Instance{}, errors.WithType(err, errNoRoom)
		}
		return instance.Instance{}, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.startedIDs = append(c.startedIDs, started.ID)
	return started, started.ID.Validate()
}

// A startedInstance is an instance, with the parameters of its start.
type startedInstance struct {
	instance.Instance
	params launch.Params
}

// start starts an instance in the first zone that has room, as a provisioner would.
func (c *ownerClient) start(ctx context.Context) (startedInstance, error) {
	zones, err := c.zones(ctx)
	if err != nil {
		return startedInstance{}, err
	}

	var noRoomErr error
	for _, zone := range zones {
		params := c.newParams(zone)
		started, err := c.startWith(ctx, params)
		if errors.Is(err, errNoRoom) {
			noRoomErr = err
			continue
		}
		if err != nil {
			return startedInstance{}, err
		}
		return startedInstance{Instance: started, params: params}, nil
	}
	return startedInstance{}, noRoomErr
}

// startMany starts count instances concurrently, and returns their ids.
func (c *ownerClient) startMany(ctx context.Context, count int) ([]instance.ID, error) {
	ids := make([]instance.ID, count)
	var group errgroup.Group
	for i := range ids {
		group.Go(func() error {
			started, err := c.start(ctx)
			ids[i] = started.ID
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return ids, nil
}

func (c *ownerClient) destroy(ctx context.Context, ids ...instance.ID) error {
	_, err := callCloud(ctx, "destroy", func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.environ.DestroyInstances(ctx, ids)
	})
	return err
}

// list returns the instances that have the owner's tags. Whatever a failed call has listed is
// returned with the error, for the clean-up to destroy.
func (c *ownerClient) list(ctx context.Context) ([]instance.Instance, error) {
	all, err := callCloud(ctx, "list", c.environ.Instances)
	owned := slices.DeleteFunc(all, func(inst instance.Instance) bool { return !inst.Tags.Has(c.tags) })
	if errors.HasType[*environs.Unlisted](err) {
		// A partial list will do: no instance can have started in a zone that does not answer.
		return owned, nil
	}
	return owned, err
}

// awaitList waits until the owner's list has exactly the wanted instances, and returns the list.
// It fails if the list is still different after the cloud's lag.
func (c *ownerClient) awaitList(ctx context.Context, want ...instance.ID) ([]instance.Instance, error) {
	const listsPerLag = 20
	want = slices.Sorted(slices.Values(want))
	deadline := time.Now().Add(c.config.Lag)
	for {
		// Only a list that began after the deadline proves the broker wrong.
		isLastTry := !time.Now().Before(deadline)
		listed, err := c.list(ctx)
		if err != nil {
			return nil, err
		}
		got := sortedIDs(listed)
		if slices.Equal(got, want) {
			return listed, nil
		}
		if isLastTry {
			return nil, errors.Errorf("the list has %v with the owner's tags, and should have %v", got, want)
		}
		time.Sleep(c.config.Lag / listsPerLag)
	}
}

// expectList is awaitList for a caller that needs only the verdict.
func (c *ownerClient) expectList(ctx context.Context, want ...instance.ID) error {
	_, err := c.awaitList(ctx, want...)
	return err
}

func sortedIDs(instances []instance.Instance) []instance.ID {
	var ids []instance.ID
	for _, inst := range instances {
		ids = append(ids, inst.ID)
	}
	slices.Sort(ids)
	return ids
}

// cleanUp destroys all of the owner's instances, and checks that the list is then empty. Since the
// broker's list may be wrong or may fail, cleanUp also destroys every id that a start has returned.
func (c *ownerClient) cleanUp(ctx context.Context) error {
	if c.mayHaveStray.Load() {
		// Only a list can reveal what a failed start has made, so the list must first catch up.
		time.Sleep(c.config.Lag)
	}
	listed, listErr := c.list(ctx)

	c.mu.Lock()
	ids := slices.Concat(sortedIDs(listed), c.startedIDs)
	c.mu.Unlock()
	slices.Sort(ids)
	ids = slices.Compact(ids)

	if len(ids) > 0 {
		if err := c.destroy(ctx, ids...); err != nil {
			return errors.Annotatef(err, "instances %v", ids)
		}
	}
	if listErr != nil {
		return listErr
	}
	return c.expectList(ctx)
}
