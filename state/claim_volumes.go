package state

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A spare must be ready before anybody claims it, so each machine of a pool is made with volumes of its own. They
// stay attached to it, and are given up with it. They outlive it only by being kept for the name of its claim,
// from where the claim's next machine takes them: at once in a rebuild, or when its user comes back.

// attachVolumes returns the volumes of the scope claim for a new machine. It makes those that the machine does not
// inherit. An inherited one for which the pool has no path any more is attached too, and is not mounted.
func (t *modelTx) attachVolumes(id machine.ID, pool inventory.Pool, inherited []volumeRow) ([]storedVolume, error) {
	for _, volume := range inherited {
		err := t.Exec(`UPDATE volumes SET stage = $3, machine = $4 WHERE model = $1 AND id = $2`, t.UUID, volume.id, volumeAttached, id)
		if err != nil {
			return nil, err
		}
	}

	var mounted []storedVolume
	for _, path := range pool.VolumePathsOf(inventory.ClaimScope) {
		if index := slices.IndexFunc(inherited, func(volume volumeRow) bool { return volume.path == path }); index >= 0 {
			mounted = append(mounted, storedVolume{ID: inherited[index].id, Path: path})
			continue
		}

		volume := storedVolume{ID: instance.NewVolumeID(), Path: path}
		err := t.Exec(`INSERT INTO volumes (model, id, pool, path, stage, trouble, machine) VALUES ($1, $2, $3, $4, $5, '', $6)`,
			t.UUID, volume.ID, pool.Name, path, volumeAttached, id)
		if err != nil {
			return nil, err
		}
		mounted = append(mounted, volume)
	}
	return mounted, nil
}

func (t *modelTx) volumesAttachedTo(id machine.ID) ([]volumeRow, error) {
	return volumeColumns.All(t, `FROM volumes WHERE model = $1 AND machine = $2 AND stage = $3 ORDER BY path`, t.UUID, id, volumeAttached)
}

// machineThatMounts returns the machine of a pool that still has one of some volumes, or "".
func (t *modelTx) machineThatMounts(volumes []volumeRow, pool string) (machine.ID, error) {
	members, err := t.machineRowsWhere(inPool, pool)
	if err != nil {
		return "", err
	}
	for _, m := range members {
		if slices.ContainsFunc(volumes, m.mounts) {
			return m.ID, nil
		}
	}
	return "", nil
}

// pathsOfOwnVolumes returns where a machine has volumes that it shares with no other.
func (t *modelTx) pathsOfOwnVolumes(m *machineRow) ([]string, error) {
	if len(m.volumes) == 0 {
		return nil, nil
	}
	attached, err := t.volumesAttachedTo(m.ID)

	var paths []string
	for _, volume := range attached {
		if m.mounts(volume) {
			paths = append(paths, volume.path)
		}
	}
	return paths, err
}

// keepVolumesOf sets the volumes of a claim's machine aside for the same user and name.
func (t *modelTx) keepVolumesOf(claim inventory.Claim) error {
	until := store.NewTimestamp(t.Now().Add(inventory.KeptVolumeTime))
	return t.Exec(`UPDATE volumes SET stage = $4, claimed_by = $5, claim_name = $6, kept_until = $7
		WHERE model = $1 AND machine = $2 AND stage = $3`, t.UUID, claim.Machine, volumeAttached, volumeKept, claim.By, claim.Name, until)
}

// volumesKeptFor returns what an earlier claim of the same user, name and pool has left.
func (t *modelTx) volumesKeptFor(claim inventory.Claim) ([]volumeRow, error) {
	if claim.ForOneCommand {
		return nil, nil // It would delete them.
	}
	return volumeColumns.All(t, `FROM volumes WHERE model = $1 AND stage = $2 AND pool = $3 AND claimed_by = $4 AND claim_name = $5`,
		t.UUID, volumeKept, claim.Pool, claim.By, claim.Name)
}

// firstEndOfKeptVolumes returns the zero time if a pool keeps none.
func (t *modelTx) firstEndOfKeptVolumes(pool string) (time.Time, error) {
	target := func(until *time.Time) []any { return []any{store.Time(until)} }
	first, err := store.FirstRow(t, target, `SELECT kept_until FROM volumes WHERE model = $1 AND pool = $2 AND stage = $3
		ORDER BY kept_until LIMIT 1`, t.UUID, pool, volumeKept)
	if err != nil || first == nil {
		return time.Time{}, err
	}
	return *first, nil
}

// giveUpKeptVolumes has those of a pool's kept volumes destroyed whose time is up.
func (t *modelTx) giveUpKeptVolumes(pool string) error {
	t.reviewVolumesBeforeCommit()
	t.notifyModel(poolsTopic, pool)
	return t.Exec(`UPDATE volumes SET stage = $4 WHERE model = $1 AND pool = $2 AND stage = $3 AND kept_until <= $5`,
		t.UUID, pool, volumeKept, volumeOrphaned, t.timestamp())
}

// giveUpVolumesOf has the volumes destroyed that only a machine which is gone still needed.
func (t *modelTx) giveUpVolumesOf(m *machineRow) error {
	t.reviewVolumesBeforeCommit()
	return t.Exec(`UPDATE volumes SET stage = $4 WHERE model = $1 AND machine = $2 AND stage = $3`,
		t.UUID, m.ID, volumeAttached, volumeOrphaned)
}
