// Package simcloud is a cloud in memory, with latency, zones, lists that lag and
// faults. It passes the contract suite, and is not offered to other programs.
package simcloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
)

// Verb is a kind of call.
type Verb string

// The kinds of call.
const (
	Start   Verb = "start"
	Destroy Verb = "destroy"
	List    Verb = "list"
	Boot    Verb = "boot"
)

// Call is one call to the cloud.
type Call struct {
	Verb    Verb
	Secrets model.Secrets

	// Caller is that of the Provider.
	Caller string

	// Params are those of a start, and IDs those of a destroy or a boot.
	Params launch.Params
	IDs    []instance.ID
}

// A Fault stands around every call. It may call proceed, which has the call's
// effect, at any time or not at all. What it returns is the call's error; a list
// that returns nil without proceeding is empty.
type Fault func(ctx context.Context, call Call, proceed func()) error

// Config is how the cloud behaves.
type Config struct {
	// Latency is how long a start takes.
	Latency time.Duration

	// Lag is how old the truth is that a list tells.
	Lag time.Duration

	Zones         []string
	HonoursTokens bool
	Fault         Fault

	// Consistent has the cloud vouch that its lists do not lag.
	Consistent bool

	// Boots lets Croft boot an instance that is off.
	Boots bool

	// ReusesIDs gives a new instance the id of the one that was destroyed last.
	ReusesIDs bool

	// Amend changes what a start that succeeded replies.
	Amend func(*instance.Instance)
}

// Instance is all that the cloud knows of one.
type Instance struct {
	instance.Instance

	// Serial counts from 1, and is never used again.
	Serial int

	// Params are those that it was started with. They are zero if it was planted.
	Params launch.Params

	// Host is the instance that it is inside, if it is a container.
	Host instance.ID

	Created, destroyed time.Time

	// Gone is closed when it is destroyed.
	Gone chan struct{}
}

// Cloud is one simulated cloud, which any number of owners can share.
type Cloud struct {
	mu        sync.Mutex
	config    Config
	boot      func(Instance)
	instances map[instance.ID]*Instance
	byToken   map[instance.Token]*Instance
	byHost    map[instance.ID][]instance.ID
	ghosts    []*Instance   // destroyed, and still in a list that lags
	freed     []instance.ID // of the instances that were destroyed, in order
	serials   int
	had       map[instance.ID][]instance.Token // of every instance that has had an id
	calls     map[Verb]int
	starting  int
}

// New returns an empty cloud.
func New(config Config) *Cloud {
	return &Cloud{
		config: config, instances: map[instance.ID]*Instance{}, byToken: map[instance.Token]*Instance{},
		byHost: map[instance.ID][]instance.ID{}, calls: map[Verb]int{}, had: map[instance.ID][]instance.Token{},
	}
}

func locked[T any](c *Cloud, fn func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fn()
}

func (c *Cloud) change(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
}

// Configure changes how the cloud behaves.
func (c *Cloud) Configure(change func(*Config)) { c.change(func() { change(&c.config) }) }

// SetFault sets the fault, or with nil ends it.
func (c *Cloud) SetFault(fault Fault) { c.change(func() { c.config.Fault = fault }) }

// OnBoot has boot called for each instance that is started. It must not block.
func (c *Cloud) OnBoot(boot func(Instance)) { c.change(func() { c.boot = boot }) }

// Calls returns how many calls of a kind have begun.
func (c *Cloud) Calls(verb Verb) int { return locked(c, func() int { return c.calls[verb] }) }

// Starting returns how many starts are in flight.
func (c *Cloud) Starting() int { return locked(c, func() int { return c.starting }) }

// Instances returns those that exist, by their ids.
func (c *Cloud) Instances() []Instance {
	return locked(c, func() []Instance {
		var all []Instance
		for _, id := range slices.Sorted(maps.Keys(c.instances)) {
			all = append(all, *c.instances[id])
		}
		return all
	})
}

// Instance returns one that exists.
func (c *Cloud) Instance(id instance.ID) (in Instance, ok bool) {
	c.change(func() {
		if ok = c.instances[id] != nil; ok {
			in = *c.instances[id]
		}
	})
	return in, ok
}

// Had reports whether an instance with an id has ever had a token.
func (c *Cloud) Had(id instance.ID, token instance.Token) bool {
	return locked(c, func() bool { return slices.Contains(c.had[id], token) })
}

// Plant makes an instance behind Croft's back.
func (c *Cloud) Plant(tags instance.Tags) instance.ID {
	return locked(c, func() instance.ID { return c.create(Instance{Instance: instance.Instance{Tags: tags}}).ID })
}

// Vanish destroys an instance behind Croft's back.
func (c *Cloud) Vanish(id instance.ID) { c.change(func() { c.destroy(id) }) }

// SetPower powers an instance off or on.
func (c *Cloud) SetPower(id instance.ID, power instance.Power) {
	c.change(func() {
		if in := c.instances[id]; in != nil {
			in.Power = power
		}
	})
}

// FirstID returns the id that an instance gets unless it takes over another's.
func FirstID(serial int) instance.ID { return instance.ID(fmt.Sprintf("i-%06d", serial)) }

func (c *Cloud) create(in Instance) *Instance {
	c.serials++
	in.Serial = c.serials
	in.ID = FirstID(in.Serial)
	if last := len(c.freed) - 1; last >= 0 && in.Host == "" {
		in.ID = c.freed[last]
		c.freed = c.freed[:last]
	}
	in.Created = time.Now()
	in.Gone = make(chan struct{})
	c.had[in.ID] = append(c.had[in.ID], in.Tags.Token())
	c.instances[in.ID] = &in
	if in.Host != "" {
		c.byHost[in.Host] = append(c.byHost[in.Host], in.ID)
	}
	return &in
}

func (c *Cloud) start(host instance.ID, hostSerial int, params launch.Params) instance.Instance {
	if in := c.byToken[params.Token]; in != nil && c.config.HonoursTokens {
		return in.Instance
	}
	in := c.create(Instance{Params: params, Host: host, Instance: instance.Instance{Tags: maps.Clone(params.Tags), Zone: params.Zone}})
	c.byToken[params.Token] = in
	if host != "" && (c.instances[host] == nil || c.instances[host].Serial != hostSerial) {
		c.destroy(in.ID) // its host went while it was starting
	} else if c.boot != nil {
		c.boot(*in)
	}
	return in.Instance
}

func (c *Cloud) destroy(id instance.ID) {
	in := c.instances[id]
	if in == nil {
		return
	}
	for _, container := range c.byHost[id] {
		c.destroy(container)
	}
	delete(c.instances, id)
	delete(c.byHost, id)
	delete(c.byToken, in.Params.Token)
	close(in.Gone)
	in.destroyed = time.Now()
	if c.config.ReusesIDs && in.Host == "" {
		c.freed = append(c.freed, id)
	}
	if c.config.Lag > 0 {
		c.ghosts = append(c.ghosts, in)
	}
}

func (c *Cloud) list() []instance.Instance {
	then := time.Now().Add(-c.config.Lag)
	c.ghosts = slices.DeleteFunc(c.ghosts, func(in *Instance) bool { return !in.destroyed.After(then) })
	var all []instance.Instance
	for _, in := range slices.AppendSeq(slices.Clone(c.ghosts), maps.Values(c.instances)) {
		if !in.Created.After(then) {
			all = append(all, in.Instance)
		}
	}
	slices.SortFunc(all, func(a, b instance.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
