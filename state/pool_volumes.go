package state

import (
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A volume's id is committed with its pool, and the cloud makes the volume when a start first names it. An id
// is never used again, so a pool that is removed and applied anew begins with an empty volume.

// A volumeStage is how far a volume has come.
type volumeStage string

const (
	// volumeDeclared is a volume that its pool has.
	volumeDeclared volumeStage = "declared"

	// volumeDropped is a volume that its pool has given up, and that a machine still has. Until that is gone,
	// the pool can declare it again.
	volumeDropped volumeStage = "dropped"

	// volumeAttached is a volume of the scope claim, which belongs to one machine.
	volumeAttached volumeStage = "attached"
	// volumeKept is a volume that a claim has left for its user.
	volumeKept volumeStage = "kept"
	// volumeOrphaned is a volume whose pool or claim is gone, and that a machine still has.
	volumeOrphaned volumeStage = "orphaned"

	// volumeUnwanted is a volume that the provisioner is to destroy.
	volumeUnwanted volumeStage = "unwanted"
)

type volumeRow struct {
	id         instance.VolumeID
	pool, path string
	stage      volumeStage

	// machine is the latest that a volume of the scope claim was attached to. keptFor is the claim that left it.
	machine machine.ID
	keptFor inventory.Holder

	// trouble says why the latest try to destroy the volume has failed.
	trouble string
}

var volumeColumns = store.NewMapping(func(row *volumeRow) []store.Binding {
	return []store.Binding{
		store.Bind("id", store.Text(&row.id)),
		store.Bind("pool", &row.pool),
		store.Bind("path", &row.path),
		store.Bind("stage", store.Text(&row.stage)),
		store.Bind("machine", store.Text(&row.machine)),
		store.Bind("claimed_by", &row.keptFor.By),
		store.Bind("claim_name", &row.keptFor.Name),
		store.Bind("trouble", &row.trouble),
	}
})

// storedVolume is the JSON of a volume in a machine's row.
type storedVolume struct {
	ID   instance.VolumeID `json:"id"`
	Path string            `json:"path"`
}

// mounts reports whether the machine's instance has a volume.
func (m *machineRow) mounts(volume volumeRow) bool {
	return slices.Contains(m.volumes, storedVolume{ID: volume.id, Path: volume.path})
}

func launchVolumes(stored []storedVolume) []launch.Volume {
	var volumes []launch.Volume
	for _, volume := range stored {
		volumes = append(volumes, launch.Volume(volume))
	}
	return volumes
}

func (t *modelTx) volumesIn(stage volumeStage) ([]volumeRow, error) {
	return volumeColumns.All(t, `FROM volumes WHERE model = $1 AND stage = $2 ORDER BY pool, path`, t.UUID, stage)
}

// declaredVolumesOf returns the volumes that all of a pool's new machines share.
func (t *modelTx) declaredVolumesOf(pool string) ([]storedVolume, error) {
	targets := func(volume *storedVolume) []any { return []any{&volume.ID, &volume.Path} }
	return store.Rows(t, targets, `SELECT id, path FROM volumes WHERE model = $1 AND pool = $2 AND stage = $3`,
		t.UUID, pool, volumeDeclared)
}

// saveVolumes gives a pool a volume at each of some paths, and drops its others.
func (t *modelTx) saveVolumes(pool string, paths []string) error {
	declared, err := t.declaredVolumesOf(pool)
	if err != nil {
		return err
	}
	for _, volume := range declared {
		if slices.Contains(paths, volume.Path) {
			continue
		}
		if err := t.setVolumeStage(volume.ID, volumeDropped); err != nil {
			return err
		}
		t.reviewVolumesBeforeCommit()
	}

	for _, path := range paths {
		if slices.ContainsFunc(declared, func(volume storedVolume) bool { return volume.Path == path }) {
			continue
		}
		isBack, err := t.ExecTouched(`UPDATE volumes SET stage = $5 WHERE model = $1 AND pool = $2 AND path = $3 AND stage = $4`,
			t.UUID, pool, path, volumeDropped, volumeDeclared)
		if err != nil {
			return err
		}
		if isBack {
			continue
		}
		err = t.Exec(`INSERT INTO volumes (model, id, pool, path, stage, trouble) VALUES ($1, $2, $3, $4, $5, '')`,
			t.UUID, instance.NewVolumeID(), pool, path, volumeDeclared)
		if err != nil {
			return err
		}
	}
	return nil
}

// orphanVolumes gives up all the volumes of a pool that is being removed.
func (t *modelTx) orphanVolumes(pool string) error {
	t.reviewVolumesBeforeCommit()
	return t.Exec(`UPDATE volumes SET stage = $3 WHERE model = $1 AND pool = $2 AND stage <> $4`,
		t.UUID, pool, volumeOrphaned, volumeUnwanted)
}

func (t *modelTx) setVolumeStage(id instance.VolumeID, stage volumeStage) error {
	return t.Exec(`UPDATE volumes SET stage = $3 WHERE model = $1 AND id = $2`, t.UUID, id, stage)
}

func (t *modelTx) reviewVolumesBeforeCommit() {
	t.BeforeCommit("review the volumes of "+string(t.UUID), t.reviewVolumes)
}

// reviewVolumes has the provisioner destroy each volume that was given up, and that no machine has any more.
func (t *modelTx) reviewVolumes() error {
	givenUp, err := volumeColumns.All(t, `FROM volumes WHERE model = $1 AND stage IN ($2, $3)`, t.UUID, volumeDropped, volumeOrphaned)
	if err != nil {
		return err
	}
	for _, volume := range givenUp {
		isInUse := false
		noteUse := func(m *machineRow) {
			isInUse = isInUse || m.mounts(volume)
		}
		if err := t.scanMachines(noteUse, inPool, volume.pool); err != nil {
			return err
		}
		if isInUse {
			continue
		}
		if err := t.setVolumeStage(volume.id, volumeUnwanted); err != nil {
			return err
		}
		t.notifyModel(ledgerTopic)
		if _, err := t.requestSweeps(machine.CloudOwner); err != nil {
			return err
		}
	}
	return nil
}

// unwantedVolumes returns the volumes that the provisioner may destroy now. A user has asked for that.
func (t *modelTx) unwantedVolumes() ([]instance.VolumeID, error) {
	const isAsked = true
	if t.brakesHold(isAsked) {
		return nil, nil
	}
	return store.Values[instance.VolumeID](t, `SELECT id FROM volumes WHERE model = $1 AND stage = $2 ORDER BY id`, t.UUID, volumeUnwanted)
}

func (t *provisionerTx) recordVolumeDestroy(change provision.VolumeDestroyed) error {
	t.notifyModel(ledgerTopic)
	if change.Error != "" {
		return t.Exec(`UPDATE volumes SET trouble = $3 WHERE model = $1 AND id = $2`, t.UUID, change.Volume, text.Line(change.Error))
	}
	t.Notify(scopedTopicOf(t.UUID, sweepsTopic, t.owner.Host())) // The provisioner's settings have changed.
	return t.Exec(`DELETE FROM volumes WHERE model = $1 AND id = $2 AND stage = $3`, t.UUID, change.Volume, volumeUnwanted)
}
