package simulation_test

import (
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
)

// act does one thing that a user or the outside world might. Each draws the same
// amount of randomness whatever the cluster's state is, so a seed replays.
func (w *world) act() {
	action := pick(w.random,
		w.add, w.add, w.add, w.addContainer, w.addContainer, w.remove, w.remove, w.remove, w.retry, w.scale, w.configure, w.configure,
		w.togglePause, w.harvestByHand, w.plant, w.vanish, w.killAgent, w.changeWeather, w.changeWeather, w.changeWeather, w.crash,
		w.scale, w.redefine, w.redefine, w.roll, w.doWork, w.doWork, w.powerOff, w.limitInstances,
		w.episode, w.episode, w.episode, w.episode)
	action(choice(w.random.Uint64() >> 1))
}

// A choice is the randomness of one action.
type choice uint64

func choose[T any](c *choice, options ...T) (chosen T) {
	if len(options) > 0 {
		chosen = options[uint64(*c)%uint64(len(options))]
		*c /= choice(len(options))
	}
	return chosen
}

// tolerate accepts the refusals that a user gets for acting on an old status.
func (w *world) tolerate(err error) {
	if !errors.Is(err, state.ErrConflict) && !errors.Is(err, errors.NotFound) {
		w.Must(err)
	}
}

func (w *world) add(c choice) {
	count, placement := choose(&c, 1, 1, 3), choose(&c, "", "", "zone=a", simcloud.Type)
	// The lock keeps the judge from seeing a start before it knows of the placement.
	var ids []machine.ID
	w.change(func() {
		ids = w.Add(count, placement)
		for _, id := range ids {
			w.placed[id] = placement == "zone=a"
		}
	})
	w.notef("add %v at %q", ids, placement)
}

func (w *world) addContainer(c choice) {
	hosts := slices.DeleteFunc(w.Machines(), func(m inventory.Machine) bool { return m.ID.Host() != "" })
	if host := choose(&c, hosts...); host.ID != "" {
		ids, err := w.Model().AddMachines(w.t.Context(), "", state.NewMachines{Count: 1, Placement: machine.Placement{Type: simcloud.Type, Host: host.ID}})
		w.tolerate(err)
		w.notef("add %v", ids)
	}
}

func (w *world) remove(c choice) {
	options := choose(&c, state.RemoveOptions{}, state.RemoveOptions{}, state.RemoveOptions{Force: true}, state.RemoveOptions{Keep: true})
	if m := choose(&c, w.Machines()...); m.ID != "" {
		w.removeMachine(m.ID, options)
	}
}

func (w *world) removeMachine(id machine.ID, options state.RemoveOptions) (removals []state.Removal) {
	// The lock keeps the judge from seeing the removal before it knows what was kept.
	var err error
	w.change(func() {
		removals, err = w.Model().RemoveMachines(w.t.Context(), []machine.ID{id}, options)
		for _, r := range removals {
			w.mayBeKept[r.Machine] = w.mayBeKept[r.Machine] || options.Keep || options.Force
			w.mayBeKept[r.Machine.Host()] = w.mayBeKept[r.Machine.Host()] || options.Keep
			if in, _ := w.Cloud.Instance(r.Instance); in.Params.Machine == r.Machine && options.Keep {
				w.kept[in.Serial] = true
			}
		}
		w.giveUp(removals)
	})
	w.tolerateChanged(err)
	w.notef("remove %s with %+v: %v", id, options, err)
	return removals
}

// giveUp notes the kept containers that the user was told would end. The caller has the lock.
func (w *world) giveUp(removals []state.Removal) {
	for _, r := range removals {
		for _, id := range r.Ends {
			w.ordered[w.serial(id)] = true
		}
	}
}

func (w *world) retry(choice) {
	var retried state.Retried
	var err error
	w.change(func() {
		retried, err = w.Model().RetryMachines(w.t.Context(), nil, state.RetryOptions{})
		w.giveUp(retried.Destroys)
	})
	w.Must(err)
	w.notef("retry %v", retried.Machines)
}

func (w *world) scale(c choice) { w.scaleTo(choose(&c, 0, 1, 2, mostCount)) }

func (w *world) scaleTo(count int) {
	w.Must(w.Model().ScalePool(w.t.Context(), "web", count, nil))
	w.notef("scale to %d", count)
}

func (w *world) limitInstances(c choice) { w.setMaxInstances(choose(&c, "2", "6", "", "")) }

func (w *world) configure(c choice) {
	mode := choose(&c, config.HarvestDestroyed, config.HarvestAll, config.HarvestAll, config.HarvestUnknown, config.HarvestNone)
	pair := choose(&c,
		config.Values{"provisioner-harvest-mode": string(mode)}, config.Values{"provisioner-harvest-mode": string(mode)},
		config.Values{"num-provision-workers": choose(&c, "1", "2", "16"), "num-container-provision-workers": choose(&c, "1", "4")},
		config.Values{"provision-retry-count": choose(&c, "0", "2", "5"), "provision-retry-delay": choose(&c, "0s", "2s", "30s")},
		config.Values{"image-stream": choose(&c, "released", "daily")})
	w.change(func() {
		if set, ok := pair["provisioner-harvest-mode"]; ok {
			w.huntedStrays = w.huntedStrays || config.HarvestMode(set).DestroysStrays()
			w.everKeeping = w.everKeeping || !config.HarvestMode(set).DestroysRemoved()
		}
	})
	w.tolerate(w.Model().Configure(w.t.Context(), pair, nil))
	w.notef("configure %v", pair)
}

func (w *world) togglePause(c choice) { w.setPaused(choose(&c, true, false, false)) }

func (w *world) setPaused(paused bool) {
	w.change(func() {
		clear(w.zoneFailures)
		if !paused {
			w.pausedSince = time.Time{}
		} else if w.pausedSince.IsZero() {
			w.pausedSince = time.Now()
		}
	})
	w.Must(w.Model().SetPaused(w.t.Context(), paused))
	w.notef("paused: %v", paused)
}

func (w *world) harvestByHand(c choice) {
	forget := choose(&c, true, false, false)
	id := choose(&c, append(w.Loose(harvest.Kept), w.Loose(harvest.Stray)...)...)
	switch {
	case id == "":
		_, err := w.Model().RequestSweeps(w.t.Context(), []machine.Owner{machine.CloudOwner})
		w.Must(err)
	case forget:
		w.change(func() { w.forgotten[w.serial(id)] = true })
		w.tolerate(w.Model().ForgetKept(w.t.Context(), []instance.ID{id}))
	default:
		w.change(func() { w.ordered[w.serial(id)] = true })
		w.tolerate(w.Model().DestroyLoose(w.t.Context(), []instance.ID{id}))
	}
	w.notef("harvest %q, forget: %v", id, forget)
}

// plant makes a stray, or an instance that differs from Croft's in one tag. Such a
// one even has the token of a machine.
func (w *world) plant(c choice) {
	tags := w.OwnerTags(machine.CloudOwner)
	other := choose(&c, "", instance.TagController, instance.TagModel, instance.TagOwner)
	if other != "" {
		tags[other], tags[instance.TagToken] = "another", string(choose(&c, w.Machines()...).Attempt.Token)
	}
	var id instance.ID
	w.change(func() {
		id = w.Cloud.Plant(tags)
		if other != "" {
			w.foreign[w.serial(id)] = true
		} else {
			w.strays[w.serial(id)] = time.Now()
		}
	})
	w.notef("plant %s with another %q", id, other)
}

func (w *world) vanish(c choice) {
	if id := choose(&c, w.Machines()...).Instance.ID; id != "" {
		w.Cloud.Vanish(id)
		w.notef("%s vanishes", id)
	}
}

func (w *world) killAgent(c choice) {
	forGood := choose(&c, true, false)
	if id := choose(&c, w.Machines()...).Instance.ID; id != "" {
		w.StopAgent(id)
		if !forGood {
			w.StartAgent(id)
		}
		w.notef("kill the agent of %s, for good: %v", id, forGood)
	}
}

func (w *world) changeWeather(c choice) {
	next := weather{
		faults: choose(&c, 0, 0.1, 0.3, 0.6), crashes: choose(&c, 0, 0, 0.02, 0.1),
		fullZone: choose(&c, "", "", "a", "b"), badCredential: choose(&c, true, false, false, false, false, false),
		badZone: choose(&c, "", "", "a", "c"),
	}
	w.setWeather(next)
	w.MuteNewAgents(choose(&c, true, false, false, false))
}

func (w *world) setWeather(next weather) {
	w.change(func() {
		if w.weather != (weather{}) {
			w.stormEnded = time.Now()
		}
		w.weather = next
	})
	w.notef("weather: %+v", next)
}

func (w *world) crash(choice) {
	w.notef("crash")
	w.Crash()
}
