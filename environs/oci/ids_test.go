package oci

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/subids"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestAContainersRootIsNeverTheHostsRealRoot(t *testing.T) {
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 0x6FFF0000, Size: 65536}}, realRoot.sharedIDs().mapping(0, 0))
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 0, Size: 1}, {ContainerID: 1, HostID: 1, Size: 65535}},
		namespacedRoot.sharedIDs().mapping(0, 0))
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 1000, Size: 1}}, rootless.sharedIDs().mapping(1000, 0))
}

func TestARootlessContainerKeepsTheSubordinateIDsThatItWasMadeWith(t *testing.T) {
	r := &runcRuntime{privilege: rootless}
	inst := newInstanceIn(t, t.TempDir(), "a")
	ofAnEarlierRelease, err := r.idsOf(inst)
	require.NoError(t, err)
	assert.Equal(t, 1, ofAnEarlierRelease.count())

	require.NoError(t, durable.WriteJSON(subordinateIDsFile(inst), subids.Range{UID: 100000, GID: 200000}))
	ids, err := r.idsOf(inst)
	require.NoError(t, err)
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 1000, Size: 1}, {ContainerID: 1, HostID: 100000, Size: 65535}},
		ids.mapping(1000, ids.subordinate.UID))
}

func TestAFileThatALaterLayerHasReplacedDoesNotKeepItsOwner(t *testing.T) {
	root := t.TempDir()
	owners := &deferredOwners{byInode: map[uint64]subids.File{}}
	for name, uid := range map[string]int{"roots": 0, "replaced": 7, "kept": 70000} {
		testfiles.Write(t, filepath.Join(root, name), "")
		require.NoError(t, owners.Chown(filepath.Join(root, name), uid, 0))
	}
	require.NoError(t, os.Remove(filepath.Join(root, "replaced")))
	require.NoError(t, os.Link(filepath.Join(root, "roots"), filepath.Join(root, "replaced")))

	files, err := owners.filesToChange(root)
	require.NoError(t, err)
	assert.Equal(t, []subids.File{{Path: []byte(filepath.Join(root, "kept")), UID: nobodyID}}, files)
}

func TestAnIDOutsideTheContainersRangeIsNobody(t *testing.T) {
	for containerID, want := range map[int]int{0: 0, 65535: 65535, 65536: 65534, -1: 65534} {
		assert.Equal(t, want, namespacedRoot.sharedIDs().hostID(containerID))
		assert.Equal(t, 0x6FFF0000+want, realRoot.sharedIDs().hostID(containerID))
	}
}

func newInstanceIn(t *testing.T, dir string, id instance.ID) local.Instance {
	inst := local.Instance{ID: id, Dir: filepath.Join(dir, string(id))}
	require.NoError(t, os.Mkdir(inst.Dir, 0o700))
	return inst
}

func countClaims(t *testing.T, dir string) int {
	claims, err := os.ReadDir(idClaimsDir(dir))
	require.NoError(t, err)
	return len(claims)
}

func TestEachInstanceKeepsABlockOfIDsUntilItIsGone(t *testing.T) {
	dir := t.TempDir()
	r := &runcRuntime{privilege: realRoot}
	a := newInstanceIn(t, dir, "a")
	b := newInstanceIn(t, dir, "b")

	ofAnEarlierRelease, err := r.idsOf(a)
	require.NoError(t, err)
	assert.Equal(t, realRoot.sharedIDs(), ofAnEarlierRelease)

	idsOfA, err := claimOwnIDs(a)
	require.NoError(t, err)
	idsOfB, err := claimOwnIDs(b)
	require.NoError(t, err)
	assert.NotEqual(t, idsOfA, idsOfB)
	assert.Zero(t, idsOfA.first%idsPerContainer)
	assert.Less(t, idsOfA.first, sharedFirstID)
	stored, err := r.idsOf(a)
	require.NoError(t, err)
	assert.Equal(t, idsOfA, stored)

	releaseOwnIDs(a)
	assert.Equal(t, 1, countClaims(t, dir))
	releaseAbandonedIDs(dir, func(id instance.ID) bool { return id == "b" })
	assert.Equal(t, 1, countClaims(t, dir))
	releaseAbandonedIDs(dir, func(instance.ID) bool { return false })
	assert.Zero(t, countClaims(t, dir))
}

func TestAFilesCapabilitiesHoldOnlyInsideAContainer(t *testing.T) {
	netRaw := []byte{1, 0, 0, 2, 0, 0x20, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
	want := []byte{1, 0, 0, 3, 0, 0x20, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0x6F}

	scoped, isValid := scopeCapabilities(netRaw, sharedFirstID)
	assert.True(t, isValid)
	assert.Equal(t, want, scoped)

	forTheHostsRoot := slices.Concat(want[:20], []byte{0, 0, 0, 0})
	scoped, _ = scopeCapabilities(forTheHostsRoot, sharedFirstID)
	assert.Equal(t, want, scoped, "an image cannot choose the id")

	_, isValid = scopeCapabilities(netRaw[:12], sharedFirstID)
	assert.False(t, isValid)
}
