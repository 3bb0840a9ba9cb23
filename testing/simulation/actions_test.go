package simulation_test

import (
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/property"
	"github.com/croftworks/croft/testing/simcloud"
)

// act does one thing that a user or the outside world might. An action that is listed several
// times is that much more likely.
func (w *world) act() {
	action := property.Pick(w.random,
		w.addMachines, w.addMachines, w.addMachines,
		w.addContainer, w.addContainer,
		w.remove, w.remove, w.remove,
		w.retry,
		w.scalePool,
		w.configure, w.configure,
		w.pauseOrResume,
		w.harvestByHand,
		w.plantInstance,
		w.loseInstance,
		w.killAgent,
		w.changeFaults, w.changeFaults, w.changeFaults,
		w.crashController,
		w.scalePool,
		w.redefinePool, w.redefinePool,
		w.rollPool,
		w.doWork, w.doWork,
		w.powerOffInstance,
		w.limitInstances,
		w.episode, w.episode, w.episode, w.episode,
	)
	action(entropy(w.random.Uint64() >> 1))
}

// entropy is the one random number from which an action makes all its choices. Each action gets
// one whatever the cluster's state is, so the actions of a seed are always the same.
type entropy uint64

// choose picks an option by the remainder of e, and leaves the quotient in e for the next choice.
// Without any option, choose returns the zero value.
func choose[T any](e *entropy, options ...T) T {
	if len(options) == 0 {
		var none T
		return none
	}
	count := entropy(len(options))
	chosen := options[*e%count]
	*e /= count
	return chosen
}

// allowRefusal fails the test on any error, except the refusals that a user gets for acting on
// an old status.
func (w *world) allowRefusal(err error) {
	if errors.Is(err, state.ErrConflict) || errors.Is(err, errors.NotFound) {
		return
	}
	require.NoError(w.t, err)
}

// allowRefusalOrChange is like allowRefusal, and also allows the refusal of an answer to a
// question that no longer describes the model.
func (w *world) allowRefusalOrChange(err error) {
	if !errors.Is(err, state.ErrChanged) {
		w.allowRefusal(err)
	}
}

func (w *world) addMachines(e entropy) {
	count := choose(&e, 1, 1, 3)
	placement := choose(&e, "", "", "zone=a", simcloud.Type)

	// The lock keeps the checks from seeing a start before they know of the placement.
	var ids []machine.ID
	w.withLock(func() {
		ids = w.Add(count, placement)
		for _, id := range ids {
			w.pinnedToZone[id] = placement == "zone=a"
		}
	})
	w.notef("add %v at %q", ids, placement)
}

func (w *world) addContainer(e entropy) {
	hosts := w.machinesWhere(func(m inventory.Machine) bool { return m.ID.Host() == "" })
	host := choose(&e, hosts...)
	if host.ID == "" {
		return
	}
	container := state.NewMachines{Count: 1, Placement: machine.Placement{Type: simcloud.Type, Host: host.ID}}
	ids, err := w.Model().AddMachines(w.t.Context(), "", container)
	w.allowRefusal(err)
	w.notef("add %v", ids)
}

func (w *world) remove(e entropy) {
	options := choose(&e,
		state.RemoveOptions{},
		state.RemoveOptions{},
		state.RemoveOptions{Force: true},
		state.RemoveOptions{Keep: true},
	)
	if m := choose(&e, w.Machines()...); m.ID != "" {
		w.removeMachine(m.ID, options)
	}
}

// removeMachine removes a machine with its containers, and returns what the user is told.
func (w *world) removeMachine(id machine.ID, options state.RemoveOptions) []state.Removal {
	// The lock keeps the checks from seeing the removal before they know what was kept.
	var removals []state.Removal
	var err error
	w.withLock(func() {
		removals, err = w.Model().RemoveMachines(w.t.Context(), []machine.ID{id}, options)
		w.noteKeptLocked(removals, options)
		w.noteGivenUpLocked(removals)
	})
	w.allowRefusalOrChange(err)
	w.notef("remove %s with %+v: %v", id, options, err)
	return removals
}

// noteKeptLocked notes the instances that must or may outlast their removed machines.
func (w *world) noteKeptLocked(removals []state.Removal, options state.RemoveOptions) {
	for _, removal := range removals {
		// A forced removal keeps an instance that cannot be destroyed.
		if options.Keep || options.Force {
			w.mayBeKept[removal.Machine] = true
		}
		if !options.Keep {
			continue
		}

		// A host stays for as long as it holds a kept container.
		w.mayBeKept[removal.Machine.Host()] = true
		if in, _ := w.Cloud.Instance(removal.Instance); in.Params.Machine == removal.Machine {
			w.kept[in.Serial] = true
		}
	}
}

// noteGivenUpLocked notes the kept containers that the user was told would end with their hosts.
func (w *world) noteGivenUpLocked(removals []state.Removal) {
	for _, removal := range removals {
		for _, id := range removal.Ends {
			w.givenUp[w.serialOf(id)] = true
		}
	}
}

// retry retries all the machines that have failed.
func (w *world) retry(entropy) {
	var retried state.Retried
	var err error
	w.withLock(func() {
		retried, err = w.Model().RetryMachines(w.t.Context(), nil, state.RetryOptions{})
		w.noteGivenUpLocked(retried.Destroys)
	})
	require.NoError(w.t, err)
	w.notef("retry %v", retried.Machines)
}

func (w *world) limitInstances(e entropy) {
	w.setMaxInstances(choose(&e, "2", "6", "", ""))
}

// setMaxInstances sets the model's limit, or with "" lifts it.
func (w *world) setMaxInstances(value string) {
	limit := noLimit
	if value != "" {
		var err error
		limit, err = strconv.Atoi(value)
		require.NoError(w.t, err)
	}

	// An attempt may be committed under any limit since it was first proposed, so the checks go
	// by the highest. While the change is under way, either limit may be in force.
	w.withLock(func() {
		for token := range w.attemptLimits {
			w.attemptLimits[token] = max(w.attemptLimits[token], limit)
		}
		w.maxInstances = max(w.maxInstances, limit)
	})
	require.NoError(w.t, w.Model().Configure(w.t.Context(), config.Values{"max-instances": value}, nil))
	w.withLock(func() { w.maxInstances = limit })
	w.notef("max-instances=%s", value)
}

// configure changes one group of the model's settings.
func (w *world) configure(e entropy) {
	mode := choose(&e,
		config.HarvestDestroyed, config.HarvestAll, config.HarvestAll, config.HarvestUnknown, config.HarvestNone)
	harvesting := config.Values{"provisioner-harvest-mode": string(mode)}
	workers := config.Values{
		"num-provision-workers":           choose(&e, "1", "2", "16"),
		"num-container-provision-workers": choose(&e, "1", "4"),
	}
	retries := config.Values{
		"provision-retry-count": choose(&e, "0", "2", "5"),
		"provision-retry-delay": choose(&e, "0s", "2s", "30s"),
	}
	images := config.Values{"image-stream": choose(&e, "released", "daily")}
	values := choose(&e, harvesting, harvesting, workers, retries, images)

	if _, setsMode := values["provisioner-harvest-mode"]; setsMode {
		w.withLock(func() {
			w.everHarvestedStrays = w.everHarvestedStrays || mode.DestroysStrays()
			w.everKeptRemoved = w.everKeptRemoved || !mode.DestroysRemoved()
		})
	}
	w.allowRefusal(w.Model().Configure(w.t.Context(), values, nil))
	w.notef("configure %v", values)
}

func (w *world) pauseOrResume(e entropy) {
	w.setPaused(choose(&e, true, false, false))
}

func (w *world) setPaused(paused bool) {
	w.withLock(func() {
		clear(w.zoneFailures)
		if !paused {
			w.pausedSince = time.Time{}
		} else if w.pausedSince.IsZero() {
			w.pausedSince = time.Now()
		}
	})
	require.NoError(w.t, w.Model().SetPaused(w.t.Context(), paused))
	w.notef("paused: %v", paused)
}

// harvestByHand forgets or destroys a kept or stray instance. If there is none, it asks for a sweep.
func (w *world) harvestByHand(e entropy) {
	forget := choose(&e, true, false, false)
	id := choose(&e, slices.Concat(w.Loose(harvest.Kept), w.Loose(harvest.Stray))...)
	switch {
	case id == "":
		_, err := w.Model().RequestSweeps(w.t.Context(), []machine.Owner{machine.CloudOwner})
		require.NoError(w.t, err)
	case forget:
		w.withLock(func() { w.forgotten[w.serialOf(id)] = true })
		w.allowRefusal(w.Model().ForgetKept(w.t.Context(), []instance.ID{id}))
	default:
		w.withLock(func() { w.givenUp[w.serialOf(id)] = true })
		w.allowRefusal(w.Model().DestroyLoose(w.t.Context(), []instance.ID{id}))
	}
	w.notef("harvest %q, forget: %v", id, forget)
}

// plantInstance makes an instance behind Croft's back: either a stray, or a foreign instance that
// differs from Croft's in one tag. A foreign instance even has the token of a machine.
func (w *world) plantInstance(e entropy) {
	tags := w.OwnerTags(machine.CloudOwner)
	differingTag := choose(&e, "", instance.TagController, instance.TagModel, instance.TagOwner)
	isForeign := differingTag != ""
	if isForeign {
		tags[differingTag] = "another"
		tags[instance.TagToken] = string(choose(&e, w.Machines()...).Attempt.Token)
	}

	var id instance.ID
	w.withLock(func() {
		id = w.Cloud.Plant(tags)
		if isForeign {
			w.foreign[w.serialOf(id)] = true
		} else {
			w.strays[w.serialOf(id)] = time.Now()
		}
	})
	w.notef("plant %s with another %q", id, differingTag)
}

// chooseInstance returns the instance of some machine. It returns "" if that machine has none.
func (w *world) chooseInstance(e *entropy) instance.ID {
	return choose(e, w.Machines()...).Instance.ID
}

// loseInstance destroys a machine's instance behind Croft's back.
func (w *world) loseInstance(e entropy) {
	id := w.chooseInstance(&e)
	if id == "" {
		return
	}
	w.Cloud.Vanish(id)
	w.notef("%s vanishes", id)
}

func (w *world) powerOffInstance(e entropy) {
	id := w.chooseInstance(&e)
	if id == "" {
		return
	}
	w.notef("%s is powered off", id)
	w.withLock(func() { w.everPoweredOff = true })
	w.PowerOff(id)
}

func (w *world) killAgent(e entropy) {
	forGood := choose(&e, true, false)
	id := w.chooseInstance(&e)
	if id == "" {
		return
	}
	w.StopAgent(id)
	if !forGood {
		w.StartAgent(id)
	}
	w.notef("kill the agent of %s, for good: %v", id, forGood)
}

func (w *world) changeFaults(e entropy) {
	w.setFaults(faultSettings{
		faultChance:   choose(&e, 0, 0.1, 0.3, 0.6),
		crashChance:   choose(&e, 0, 0, 0.02, 0.1),
		fullZone:      choose(&e, "", "", "a", "b"),
		badCredential: choose(&e, true, false, false, false, false, false),
		badZone:       choose(&e, "", "", "a", "c"),
	})
	w.MuteNewAgents(choose(&e, true, false, false, false))
}

func (w *world) crashController(entropy) {
	w.notef("crash")
	w.Crash()
}
