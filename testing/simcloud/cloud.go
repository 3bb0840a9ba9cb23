// Package simcloud is a cloud in memory for tests, with latency, zones, lists that lag, and
// faults. It keeps the contract of a broker. It is not offered to other programs.
//
// A test makes a [Cloud] with [New], and hands Croft a [Provider] for it. Through the Cloud, the
// test can then see what really exists, change that behind Croft's back, and set a [Fault].
package simcloud

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// Config says how the cloud behaves.
type Config struct {
	// Latency is how long a start takes. Other calls take no time.
	Latency time.Duration

	// Lag is how far lists are behind: a list has the instances that existed Lag ago.
	Lag time.Duration

	// Zones are the zones that the cloud offers.
	Zones []string

	// HonoursTokens makes a repeated start return the instance of the first.
	HonoursTokens bool

	// Fault intercepts every call, unless it is nil.
	Fault Fault

	// Consistent makes the broker promise that its lists do not lag.
	Consistent bool

	// Boots makes the brokers that are opened from then on able to revive an instance that is off.
	Boots bool

	// EndReason, unless it is empty, is the reason that the brokers give for each instance that is
	// gone. It has no effect together with Boots.
	EndReason string

	// ReusesIDs gives a new instance the id of the instance that was destroyed last. The ids of
	// containers are never reused.
	ReusesIDs bool

	// Amend changes the reply to a start that has succeeded. The instance itself stays as it is.
	Amend func(*instance.Instance)
}

// Instance is all that the cloud knows of an instance.
type Instance struct {
	instance.Instance

	// Serial numbers the cloud's instances from 1. Unlike an id, a serial is never used again.
	Serial int

	// Params are the parameters of the instance's start. They are zero for an instance that was
	// made behind Croft's back.
	Params launch.Params

	// Host is the instance inside which a container runs. It is empty for any other instance.
	Host instance.ID

	// Created is when the instance was made, and destroyed is when it was destroyed.
	Created   time.Time
	destroyed time.Time

	// Gone is closed when the instance is destroyed.
	Gone chan struct{}
}

// Cloud is one simulated cloud, which any number of owners can share.
type Cloud struct {
	startsInFlight atomic.Int64

	// mu guards all fields below.
	mu     sync.Mutex
	config Config
	onBoot func(Instance)
	onHalt func(instance.ID)
	calls  map[Verb]int

	// instances has the instances that exist. byToken and containersByHost are its indexes.
	instances        map[instance.ID]*Instance
	byToken          map[instance.Token]*Instance
	containersByHost map[instance.ID][]instance.ID

	// recentlyDestroyed has the destroyed instances that a lagging list may still show.
	recentlyDestroyed []*Instance

	// reusableIDs has the ids of destroyed instances, the latest last, if Config.ReusesIDs is set.
	reusableIDs []instance.ID

	lastSerial int

	// volumes has the volumes that exist.
	volumes map[instance.VolumeID]bool

	// tokenHistory has, for each id, the token of every instance that has ever had the id.
	tokenHistory map[instance.ID][]instance.Token
}

// New returns an empty cloud.
func New(config Config) *Cloud {
	return &Cloud{
		config:           config,
		calls:            map[Verb]int{},
		volumes:          map[instance.VolumeID]bool{},
		instances:        map[instance.ID]*Instance{},
		byToken:          map[instance.Token]*Instance{},
		containersByHost: map[instance.ID][]instance.ID{},
		tokenHistory:     map[instance.ID][]instance.Token{},
	}
}

// Configure changes how the cloud behaves. The cloud is locked while change runs.
func (c *Cloud) Configure(change func(*Config)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.config)
}

// SetFault replaces the cloud's fault. Nil lets all calls succeed again.
func (c *Cloud) SetFault(fault Fault) {
	c.Configure(func(config *Config) { config.Fault = fault })
}

func (c *Cloud) currentConfig() Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.config
}

// OnBoot sets a function to call for each instance that a start creates. The cloud is locked
// while the function runs, so the function must neither block nor call the cloud.
func (c *Cloud) OnBoot(boot func(Instance)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onBoot = boot
}

// OnHalt sets a function to call for each instance that a broker has powered off.
func (c *Cloud) OnHalt(halt func(instance.ID)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onHalt = halt
}

func (c *Cloud) halt(id instance.ID) {
	c.SetPower(id, instance.Off)

	c.mu.Lock()
	onHalt := c.onHalt
	c.mu.Unlock()
	if onHalt != nil {
		onHalt(id)
	}
}

// Calls returns how many calls of a kind have begun.
func (c *Cloud) Calls(verb Verb) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[verb]
}

func (c *Cloud) countCall(verb Verb) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[verb]++
}

// Starting returns how many starts are in flight.
func (c *Cloud) Starting() int { return int(c.startsInFlight.Load()) }

// Instances returns the instances that exist now, in the order of their ids. It never lags.
func (c *Cloud) Instances() []Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Instance
	for _, id := range slices.Sorted(maps.Keys(c.instances)) {
		all = append(all, *c.instances[id])
	}
	return all
}

// Instance returns the instance that has an id now, and whether there is one.
func (c *Cloud) Instance(id instance.ID) (Instance, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inst, exists := c.instances[id]
	if !exists {
		return Instance{}, false
	}
	return *inst, true
}

// Had reports whether there has ever been an instance with both the id and the token.
func (c *Cloud) Had(id instance.ID, token instance.Token) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.tokenHistory[id], token)
}

// Plant creates an instance behind Croft's back. The function of OnBoot is not called for it.
func (c *Cloud) Plant(tags instance.Tags) instance.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	planted := c.createLocked(Instance{Instance: instance.Instance{Tags: tags}})
	return planted.ID
}

// Vanish destroys an instance behind Croft's back.
func (c *Cloud) Vanish(id instance.ID) { c.destroy(id) }

// SetPower powers an instance off or on. It does nothing if the instance does not exist.
func (c *Cloud) SetPower(id instance.ID, power instance.Power) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if inst, exists := c.instances[id]; exists {
		inst.Power = power
	}
}
