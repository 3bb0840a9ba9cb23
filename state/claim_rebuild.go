package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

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
		if err := t.checkRebuildCanWork(&old.Machine, pool); err != nil {
			return Rebuilt{}, err
		}
		volumes, err := t.volumesAttachedTo(id)
		if err != nil {
			return Rebuilt{}, err
		}

		var rebuilt Rebuilt
		for _, volume := range volumes {
			// What the old machine has written at the path of a volume that it does not mount is lost.
			if old.mounts(volume) && slices.Contains(pool.VolumePathsOf(inventory.ClaimScope), volume.path) {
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

// checkRebuildCanWork refuses to destroy a machine that works for one that would not.
func (t *modelTx) checkRebuildCanWork(old *inventory.Machine, pool inventory.Pool) error {
	if old.Failed() || old.Down() {
		return nil
	}
	snapshot, err := t.snapshotOfPool(pool)
	if err != nil {
		return err
	}
	if cause := snapshot.NewMachinesFail(); cause != "" {
		return refuse(ErrConflict, "the new machines of pool %q fail (%s), and a rebuild would destroy one that works; "+
			"try again once an operator has mended the pool", pool.Name, cause)
	}
	return nil
}
