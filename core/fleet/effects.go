package fleet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
)

// An effect is something that an update of a pool does to the machines that the pool has.
type effect struct {
	// detail tells the user of the effect.
	detail string

	// replaces is set if machines or containers are replaced, and removes if some go without a
	// replacement.
	replaces bool
	removes  bool
}

// effectsOfUpdate predicts what happens to a live pool's machines if its next version is stored.
func effectsOfUpdate(live LivePool, next inventory.Pool, now time.Time) []effect {
	// No update removes or replaces a claimed machine.
	wantedBefore := max(0, live.Wanted(now)-len(live.Claims))
	wantedAfter := max(0, next.Wanted(now)-len(live.Claims))

	// Only a machine that both versions want can be replaced, or lose containers.
	kept := min(wantedBefore, wantedAfter)

	var effects []effect
	if kept > 0 {
		if ofDefinitions, hasEffect := effectOfDefinitions(live, next, kept); hasEffect {
			effects = append(effects, ofDefinitions)
		}

		// No machine is older than its pool, so a max-age beyond the pool's age replaces none yet.
		poolAge := now.Sub(live.Created)
		if next.MaxAge < live.MaxAge && next.MaxAge < poolAge {
			effects = append(effects, effect{
				detail:   "so it replaces any machine that is older than that now",
				replaces: true,
			})
		}
	}
	if wantedAfter < wantedBefore {
		effects = append(effects, effect{
			detail:  "so it removes " + text.Count(wantedBefore-wantedAfter, "machine"),
			removes: true,
		})
	}
	if next.Scale != nil {
		effects = append(effects, effectsOfScale(live.Pool, next, now)...)
	}
	effects = append(effects, effectsOnClaims(live, next)...)
	if dropped := droppedVolumes(live.Pool, next); len(dropped) > 0 {
		effects = append(effects, effect{detail: "so it deletes " + nameVolumes(dropped) + ", with all that is there", removes: true})
	}
	return effects
}

// effectsOnClaims predicts which claims a pool's new expiry cuts short, and whether their machines become outdated.
func effectsOnClaims(live LivePool, next inventory.Pool) []effect {
	var effects []effect
	if len(live.Claims) > 0 && live.Definition != next.Definition {
		claimed := text.Count(len(live.Claims), "claimed machine")
		effects = append(effects, effect{detail: "it leaves " + claimed + " outdated, until croft machine rebuild"})
	}

	for _, claim := range live.Claims {
		holder := claim.Holder()
		before := holder.EndsIn(live.Pool)
		after := holder.EndsIn(next)
		if !after.IsZero() && (before.IsZero() || after.Before(before)) {
			detail := UsersLossPrefix + fmt.Sprintf("the claim on %s at %s", holder, after.UTC().Format(time.RFC3339))
			effects = append(effects, effect{detail: detail, removes: true})
		}
	}
	return effects
}

// droppedVolumes returns the paths of the volumes that a pool has, and that its next version lacks. The volumes
// of claims are not among them, since those stay with their claims.
func droppedVolumes(live, next inventory.Pool) []string {
	var dropped []string
	for _, path := range live.VolumePathsOf(inventory.PoolScope) {
		if !slices.Contains(next.VolumePathsOf(inventory.PoolScope), path) {
			dropped = append(dropped, path)
		}
	}
	return dropped
}

// effectsOfScale predicts which of a pool's present machines a new scale removes later.
func effectsOfScale(live, next inventory.Pool, now time.Time) []effect {
	var effects []effect
	machines := min(live.Wanted(now), next.Wanted(now))

	keptWhileIdle := min(fewestMachines(live, now), machines)
	if live.Scale != nil && next.Scale.IdleTimeout < live.Scale.IdleTimeout {
		keptWhileIdle = machines
	}
	if fewer := keptWhileIdle - fewestMachines(next, now); fewer > 0 {
		effects = append(effects, effect{
			detail:  fmt.Sprintf("so it removes up to %s, once they have been idle for idle-timeout", text.Count(fewer, "machine")),
			removes: true,
		})
	}

	lowestMax := next.Scale.LowestMax()
	isLower := live.Scale == nil || lowestMax < live.Scale.LowestMax()
	if isLower && lowestMax < machines {
		effects = append(effects, effect{
			detail:  fmt.Sprintf("so it removes up to %s, in the hours in which max is %d", text.Count(machines-lowestMax, "machine"), lowestMax),
			removes: true,
		})
	}
	return effects
}

// fewestMachines returns how many machines a pool wants while it has nothing to do.
func fewestMachines(pool inventory.Pool, now time.Time) int {
	if !pool.FollowsDemand(now) {
		return pool.Wanted(now)
	}
	return pool.Scale.Size(scale.Load{}, now).Wanted
}

// effectOfDefinitions returns what a change of the pool's definition, or of its containers, does to
// the machines that the pool keeps. The result is false if nothing is replaced or removed.
func effectOfDefinitions(live LivePool, next inventory.Pool, kept int) (effect, bool) {
	machinesRedefined := live.Definition != next.Definition
	containersLost := containersOnlyIn(live.Pool, next)
	containersGained := containersOnlyIn(next, live.Pool)

	// If the pool already has all the machines that it is now to have, then they are left from
	// before a roll that has not ended, and the user is going back.
	surplus, hasAll := live.surplusOver(next, kept)
	undoesRoll := hasAll && (machinesRedefined || containersGained > 0)

	machines := text.Count(kept, "machine")
	containers := text.Count(containersLost, "container")
	pace := fmt.Sprintf("(max-surge %v, max-unavailable %v)", next.MaxSurge, next.MaxUnavailable)
	if next.Strategy == inventory.Recreate {
		pace = "(each goes before its replacement comes)"
	}
	switch {
	case undoesRoll:
		const detail = "so it undoes a roll: the earlier machines stay, and any that were made since go"
		return effect{detail: detail, removes: surplus > 0}, true
	case machinesRedefined:
		detail := fmt.Sprintf("so it replaces %s %s", machines, pace)
		return effect{detail: detail, replaces: true}, true
	case containersLost > 0 && containersGained > 0:
		detail := fmt.Sprintf("so it replaces %s on each of %s %s", containers, machines, pace)
		return effect{detail: detail, replaces: true}, true
	case containersLost > 0:
		detail := fmt.Sprintf("so it removes %s from each of %s", containers, machines)
		return effect{detail: detail, removes: true}, true
	default:
		return effect{}, false
	}
}

// surplusOver compares what the pool has with what another version of the pool needs for a number
// of machines, which must be at least one.
//
// If hasAll is true, the pool has that many machines of the other version's definition, and their
// containers. The surplus then counts the machines of other definitions, and the containers beyond
// the needed ones.
func (live LivePool) surplusOver(other inventory.Pool, machines int) (surplus int, hasAll bool) {
	if live.CountsByDefinition[other.Definition] < machines {
		return 0, false
	}
	unneeded := maps.Clone(live.CountsByDefinition)
	delete(unneeded, other.Definition)

	for _, containers := range other.Containers {
		unneeded[containers.Definition] -= containers.Count * machines
		if unneeded[containers.Definition] < 0 {
			return 0, false
		}
	}
	for _, count := range unneeded {
		surplus += count
	}
	return surplus, true
}

// containersOnlyIn counts the containers on one machine of a pool that have no counterpart in
// another pool. A counterpart has the same type and the same definition.
func containersOnlyIn(pool, other inventory.Pool) int {
	type identity struct {
		containerType machine.ContainerType
		definition    inventory.Definition
	}
	excess := map[identity]int{}
	for _, containers := range pool.Containers {
		excess[identity{containerType: containers.Type, definition: containers.Definition}] += containers.Count
	}
	for _, containers := range other.Containers {
		excess[identity{containerType: containers.Type, definition: containers.Definition}] -= containers.Count
	}

	total := 0
	for _, count := range excess {
		total += max(0, count)
	}
	return total
}
