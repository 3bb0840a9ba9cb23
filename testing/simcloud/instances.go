package simcloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// This file has the effects of a broker's calls. A method whose name ends in Locked needs its
// caller to hold Cloud.mu.

// A hostRef names the instance in which a broker starts containers. The serial tells that instance
// from a later one with the same id. The zero value means that the broker has no host.
type hostRef struct {
	id     instance.ID
	serial int
}

// FirstID returns the id of the instance with a serial, unless that instance reuses an earlier id.
func FirstID(serial int) instance.ID {
	return instance.ID(fmt.Sprintf("i-%06d", serial))
}

// start creates and boots an instance, unless the cloud honours tokens and the token has one.
func (c *Cloud) start(host hostRef, params launch.Params) instance.Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier, exists := c.byToken[params.Token]; exists && c.config.HonoursTokens {
		return earlier.Instance
	}

	inst := c.createLocked(Instance{
		Instance: instance.Instance{Tags: maps.Clone(params.Tags), Zone: params.Zone},
		Params:   params,
		Host:     host.id,
	})
	c.byToken[params.Token] = inst
	for _, volume := range params.Volumes {
		c.volumes[volume.ID] = true
	}

	if host.id != "" && !c.hostExistsLocked(host) {
		// The host was destroyed while its container was starting.
		c.destroyLocked(inst.ID)
	} else if c.onBoot != nil {
		c.onBoot(*inst)
	}
	return inst.Instance
}

func (c *Cloud) hostExistsLocked(host hostRef) bool {
	inst, exists := c.instances[host.id]
	return exists && inst.Serial == host.serial
}

// createLocked gives an instance its serial and its id, and adds it to the cloud.
func (c *Cloud) createLocked(inst Instance) *Instance {
	isContainer := inst.Host != ""
	c.lastSerial++
	inst.Serial = c.lastSerial
	inst.ID = FirstID(inst.Serial)
	if len(c.reusableIDs) > 0 && !isContainer {
		last := len(c.reusableIDs) - 1
		inst.ID = c.reusableIDs[last]
		c.reusableIDs = c.reusableIDs[:last]
	}
	inst.Created = time.Now()
	inst.Gone = make(chan struct{})

	c.instances[inst.ID] = &inst
	c.tokenHistory[inst.ID] = append(c.tokenHistory[inst.ID], inst.Tags.Token())
	if isContainer {
		c.containersByHost[inst.Host] = append(c.containersByHost[inst.Host], inst.ID)
	}
	return &inst
}

// destroy destroys instances with their containers, and ignores ids that no instance has.
func (c *Cloud) destroy(ids ...instance.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		c.destroyLocked(id)
	}
}

func (c *Cloud) destroyLocked(id instance.ID) {
	inst, exists := c.instances[id]
	if !exists {
		return
	}
	for _, container := range c.containersByHost[id] {
		c.destroyLocked(container)
	}

	delete(c.instances, id)
	delete(c.containersByHost, id)
	delete(c.byToken, inst.Params.Token)
	close(inst.Gone)
	inst.destroyed = time.Now()

	if c.config.ReusesIDs && inst.Host == "" {
		c.reusableIDs = append(c.reusableIDs, id)
	}
	if c.config.Lag > 0 {
		c.recentlyDestroyed = append(c.recentlyDestroyed, inst)
	}
}

// list returns the instances that existed Config.Lag ago, in the order of their ids.
func (c *Cloud) list() []instance.Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	asOf := time.Now().Add(-c.config.Lag)

	// An instance that was already gone then is of no use to any later list either.
	wasGone := func(inst *Instance) bool { return !inst.destroyed.After(asOf) }
	c.recentlyDestroyed = slices.DeleteFunc(c.recentlyDestroyed, wasGone)

	candidates := slices.AppendSeq(slices.Clone(c.recentlyDestroyed), maps.Values(c.instances))
	var listed []instance.Instance
	for _, inst := range candidates {
		if !inst.Created.After(asOf) {
			listed = append(listed, inst.Instance)
		}
	}
	slices.SortFunc(listed, func(a, b instance.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return listed
}
