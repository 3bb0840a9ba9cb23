package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/machine"
)

// This file ends the claim on a machine that is being removed, and says what is lost with it.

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
