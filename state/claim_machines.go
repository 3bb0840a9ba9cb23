package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// This file ties claims to machines, and parts them again.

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
		previous, err := t.machineThatMounts(kept, pool.Name)
		if err != nil {
			return err
		}
		_, err = t.addMachineFor(claim, pool, kept, previous)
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
