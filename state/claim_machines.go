package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// This file ties claims to machines, and parts them again.

// handOverSpares gives spares to the claims that wait for a pool, as the pool's own plan would a moment later.
func (t *modelTx) handOverSpares(pool inventory.Pool, connected func(machine.ID) bool) error {
	snapshot, err := t.snapshotOfPool(pool)
	if err != nil {
		return err
	}
	for _, handover := range snapshot.Handovers(connected) {
		if err := t.handOver(handover, pool); err != nil {
			return err
		}
	}
	return nil
}

// handOver is the only way by which a spare gets a holder.
func (t *modelTx) handOver(handover inventory.Handover, pool inventory.Pool) error {
	claim := handover.Claim
	claim.Machine = handover.Machine
	claim.Began = t.Now()
	if !claim.ForOneCommand {
		claim.Lease = time.Time{}
	}
	m, err := t.requireMachine(claim.Machine)
	if err != nil {
		return err
	}

	kept, err := t.volumesKeptFor(claim)
	if err != nil {
		return err
	}
	if len(kept) > 0 {
		// An instance gets its volumes when it starts. So the spare only gives up its place in the pool.
		options := RemoveOptions{byPool: true, reason: "it makes room for a machine with the volumes of an earlier claim"}
		if _, err := t.removeMachines([]machine.ID{m.ID}, options); err != nil {
			return err
		}
		_, err := t.addMachineFor(claim, pool, kept, kept[0].machine)
		return err
	}

	if err := t.restartMeter(m, claim.By); err != nil {
		return err
	}
	if err := t.giveTo(claim, m); err != nil {
		return err
	}
	return t.saveClaim(claim)
}

func (t *modelTx) giveTo(claim inventory.Claim, m *machineRow) error {
	m.Holder = claim.Holder()
	m.UsedUntil = t.Now()
	if err := t.logEvent(m, "claim", "held", fmt.Sprintf("by %s, as %s", claim.By, claim.Name)); err != nil {
		return err
	}
	return t.saveMachine(m)
}

// addMachineFor gives a claim a new machine of its pool's present definition, with the volumes that the claim has.
// The machine does not start until the previous one is gone.
func (t *modelTx) addMachineFor(claim inventory.Claim, pool inventory.Pool, volumes []volumeRow, previous machine.ID) (machine.ID, error) {
	members, err := t.machinesWhere(pool.Count, inPool, pool.Name)
	if err != nil {
		return "", err
	}
	adder := newPoolMemberAdder(t, pool, members, nil)
	adder.volumesOfClaim = volumes
	added, err := adder.add(1, nil)
	if err != nil {
		return "", err
	}
	m, err := t.requireMachine(added[0])
	if err != nil {
		return "", err
	}

	if slices.ContainsFunc(members, func(member inventory.Machine) bool { return member.ID == previous }) {
		m.Awaits = previous
	}
	m.meter.addedBy = claim.By
	claim.Machine = m.ID
	if err := t.giveTo(claim, m); err != nil {
		return "", err
	}
	return m.ID, t.saveClaim(claim)
}

// RebuildOptions say how a claim gets another machine.
type RebuildOptions struct {
	// DryRun changes nothing.
	DryRun bool

	// Shown is what a question showed, if there was one.
	Shown *Shown
}

// Rebuilt is the outcome of a rebuild.
type Rebuilt struct {
	// Machine is the claim's new machine. It is empty in a dry run.
	Machine machine.ID

	// Removals are the old machine and its containers, and Volumes the paths that the new machine has of them.
	Removals []Removal
	Volumes  []string
}

// Rebuild replaces a claim's machine with one of its pool's present definition. The claim keeps its volumes.
func (m *Model) Rebuild(ctx context.Context, id machine.ID, options RebuildOptions) (Rebuilt, error) {
	return withResult(ctx, m.writeUnlessDryRun(options.DryRun), func(t *modelTx) (Rebuilt, error) {
		old, claim, err := t.requireClaimed(id)
		if err != nil {
			return Rebuilt{}, err
		}
		pool, err := t.requireClaimablePool(claim.Pool)
		if err != nil {
			return Rebuilt{}, err
		}
		volumes, err := t.volumesAttachedTo(id)
		if err != nil {
			return Rebuilt{}, err
		}

		var rebuilt Rebuilt
		for _, volume := range volumes {
			if slices.Contains(pool.VolumePathsOf(inventory.ClaimScope), volume.path) {
				rebuilt.Volumes = append(rebuilt.Volumes, volume.path)
			}
		}
		removal := RemoveOptions{DryRun: options.DryRun, Shown: options.Shown, keepsVolumes: true, reason: "it was rebuilt"}
		rebuilt.Removals, err = t.removeMachines([]machine.ID{id}, removal)
		if err != nil || options.DryRun {
			return rebuilt, err
		}

		// A machine that was itself still waiting is gone at once, and has never had the volumes.
		previous := id
		if old.Awaits != "" {
			previous = old.Awaits
		}
		rebuilt.Machine, err = t.addMachineFor(claim, pool, volumes, previous)
		t.actor.addAuditDetail("added=" + string(rebuilt.Machine))
		return rebuilt, err
	})
}

// endClaim withdraws a claim that waits, and removes the machine of any other.
func (t *modelTx) endClaim(claim inventory.Claim, options RemoveOptions) error {
	if claim.IsWaiting() {
		return t.deleteClaim(claim)
	}
	_, err := t.removeMachines([]machine.ID{claim.Machine}, options)
	return err
}

// endClaimThatRanOut is for a claim that its pool ends.
func (t *modelTx) endClaimThatRanOut(claim inventory.Claim) error {
	if claim.ForOneCommand {
		return t.endClaim(claim, RemoveOptions{byPool: true, reason: "its command has lost its client, or has run out of time"})
	}
	return t.endClaim(claim, RemoveOptions{byPool: true, keepsVolumes: true, reason: "its claim has run out"})
}

// addClaimToRemoval names the claim that a machine's removal ends, and the volumes that it deletes.
func (t *modelTx) addClaimToRemoval(m *machineRow, removal *Removal) error {
	if !m.IsClaimed() {
		return nil
	}
	removal.Holder = m.Holder
	if m.keepsVolumes {
		return nil
	}

	volumes, err := t.volumesAttachedTo(m.ID)
	for _, volume := range volumes {
		removal.Volumes = append(removal.Volumes, volume.path)
	}
	return err
}

// endClaimOf ends the claim on a machine whose removal begins, if there is one.
func (t *modelTx) endClaimOf(m *machineRow) error {
	claim, err := t.claimOn(m)
	if err != nil || claim == nil {
		return err
	}
	if m.keepsVolumes {
		if err := t.keepVolumesOf(*claim); err != nil {
			return err
		}
	}
	return t.deleteClaim(*claim)
}

// releaseClaimOf is for a machine whose row is deleted. It lets the claim's next machine start.
func (t *modelTx) releaseClaimOf(m *machineRow) error {
	if !m.WasClaimed() {
		return nil
	}

	// Every removal has ended the claim by now. Should one ever forget to, no user loses a volume by it.
	m.keepsVolumes = true
	if err := t.endClaimOf(m); err != nil {
		return err
	}

	unstarted, err := t.machineRowsWhere(inPool+` AND instance_status = $3`, m.Pool, instance.Pending)
	if err != nil {
		return err
	}
	for _, next := range unstarted {
		if next.Awaits != m.ID {
			continue
		}
		next.Awaits = m.Awaits
		if err := t.saveMachine(next); err != nil {
			return err
		}
	}
	return nil
}

// outstaysClaim reports whether the agent of a machine whose claim has ended has had all the time that a drain can
// take. Its user may be root there, and must not keep the machine by having the agent say nothing.
func (t *modelTx) outstaysClaim(m *machineRow) (bool, error) {
	if !m.WasClaimed() {
		return false, nil
	}
	policy, err := t.runPolicyOf(m)
	if err != nil {
		return false, err
	}

	// First its containers and then the machine each end their run, and then run their teardown.
	const drainSteps = 4
	return t.removalWaited(m) > drainSteps*policy.DrainTimeout+t.Config.AgentStopTimeout, nil
}

// usersLossesOf names each claim on a pool, and each volume that claims have, for a question about its removal.
func (t *modelTx) usersLossesOf(pool string) ([]string, error) {
	claims, err := t.claimsWhere(`pool = $2 AND machine <> ''`, pool)
	if err != nil {
		return nil, err
	}
	volumes, err := volumeColumns.All(t, `FROM volumes WHERE model = $1 AND pool = $2 AND stage IN ($3, $4) ORDER BY path`,
		t.UUID, pool, volumeAttached, volumeKept)
	if err != nil {
		return nil, err
	}

	var losses []string
	pathsByMachine := map[machine.ID][]string{}
	for _, volume := range volumes {
		if volume.stage == volumeKept {
			losses = append(losses, fmt.Sprintf("the volume %s that is kept from %s", volume.path, volume.keptFor))
		} else {
			pathsByMachine[volume.machine] = append(pathsByMachine[volume.machine], volume.path)
		}
	}
	for _, claim := range claims {
		loss := fmt.Sprintf("the claim on %s (machine %s)", claim.Holder(), claim.Machine)
		if paths := pathsByMachine[claim.Machine]; len(paths) > 0 {
			loss += ", with all that is in " + strings.Join(paths, " and ")
		}
		losses = append(losses, loss)
	}
	slices.Sort(losses)
	return losses, nil
}

// UsersLosses names each claim, and each volume of a claim, that would go with a pool.
func (m *Model) UsersLosses(ctx context.Context, pool string) ([]string, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]string, error) { return t.usersLossesOf(pool) })
}
