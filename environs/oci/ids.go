package oci

import (
	"context"
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/subids"
)

// Each container of real root gets a block of the host's user and group ids for itself. So a process
// that breaks out of one has no rights over the files and processes of another.
//
// Images are unpacked once, with the ids of one shared block. A container sees them under its own ids
// through an id-mapped mount. Containers of release 0.1.0 run with the shared block.

const (
	// idsPerContainer is how many ids a container has, unless it is rootless without subordinate ids.
	idsPerContainer = 1 << 16

	// The blocks are in the range that systemd sets aside for containers, above what /etc/subuid and
	// LXD usually have. The shared block is the last of that range.
	lowestFirstID = 0x40000000
	sharedFirstID = 0x6FFF0000

	// idClaimsDirName is beside the instances' directories. For each block in use it has a link, which
	// is named after the block's first id, and has the id of the instance as its target.
	idClaimsDirName = "ids"

	nobodyID = 65534
)

// An idRange says which of the host's user and group ids a container has.
type idRange struct {
	privilege privilege

	// first is the host's id for the container's root. It is 0 unless the privilege is realRoot.
	first int

	// subordinate has the ids other than root of a rootless container. It is the zero value if that has none.
	subordinate subids.Range
}

// sharedIDs returns the ids with which images are unpacked.
func (p privilege) sharedIDs() idRange {
	if p == realRoot {
		return idRange{privilege: p, first: sharedFirstID}
	}
	return idRange{privilege: p}
}

// firstIDFile has the first id of an instance's own block, if it has one.
func firstIDFile(inst local.Instance) string { return filepath.Join(inst.Dir, "first-id") }

func hasOwnIDs(inst local.Instance) bool { return pathExists(firstIDFile(inst)) }

func idClaimsDir(instancesDir string) string { return filepath.Join(instancesDir, idClaimsDirName) }

func (r *runcRuntime) idsOf(inst local.Instance) (idRange, error) {
	if pathExists(subordinateIDsFile(inst)) {
		ids := idRange{privilege: rootless}
		return ids, durable.ReadJSON(subordinateIDsFile(inst), &ids.subordinate)
	}
	content, err := os.ReadFile(firstIDFile(inst))
	if errors.Is(err, fs.ErrNotExist) {
		return r.privilege.sharedIDs(), nil
	}
	if err != nil {
		return idRange{}, errors.Trace(err)
	}
	first, err := strconv.Atoi(string(content))
	if err != nil {
		return idRange{}, errors.Annotatef(err, "cannot read %s", firstIDFile(inst))
	}
	return idRange{privilege: r.privilege, first: first}, nil
}

// claimOwnIDs gives an instance a free block. The search begins at a random one, so that the instances
// of another home on the same host are unlikely to have the same.
func claimOwnIDs(inst local.Instance) (idRange, error) {
	const blocks = (sharedFirstID - lowestFirstID) / idsPerContainer
	claims := idClaimsDir(filepath.Dir(inst.Dir))
	if err := os.MkdirAll(claims, 0o700); err != nil {
		return idRange{}, errors.Trace(err)
	}

	start := rand.N(blocks)
	for i := range blocks {
		first := lowestFirstID + (start+i)%blocks*idsPerContainer
		err := os.Symlink(string(inst.ID), filepath.Join(claims, strconv.Itoa(first)))
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return idRange{}, errors.Trace(err)
		}
		if err := durable.WriteFile(firstIDFile(inst), []byte(strconv.Itoa(first))); err != nil {
			return idRange{}, err
		}
		return idRange{privilege: realRoot, first: first}, nil
	}
	return idRange{}, errors.Errorf("this host has user ids for only %d machines", blocks)
}

// releaseOwnIDs frees the block of an instance whose processes have ended, if it has one.
func releaseOwnIDs(inst local.Instance) {
	first, err := os.ReadFile(firstIDFile(inst))
	if err != nil {
		return
	}
	// A destroy can be repeated, and the block may be another instance's by then.
	claim := filepath.Join(idClaimsDir(filepath.Dir(inst.Dir)), filepath.Base(string(first)))
	if holder, err := os.Readlink(claim); err == nil && instance.ID(holder) == inst.ID {
		_ = os.Remove(claim) // If this fails, a sweep tries again.
	}
}

// releaseAbandonedIDs frees the blocks that were claimed by starts which a crash has cut short.
func releaseAbandonedIDs(instancesDir string, mayExist func(instance.ID) bool) {
	claims, _ := os.ReadDir(idClaimsDir(instancesDir)) // Without the directory, there are none.
	for _, entry := range claims {
		claim := filepath.Join(idClaimsDir(instancesDir), entry.Name())
		if holder, err := os.Readlink(claim); err == nil && !mayExist(instance.ID(holder)) {
			_ = os.Remove(claim)
		}
	}
}

// count returns how many user ids a container has, and how many group ids.
func (ids idRange) count() int {
	if ids.privilege == rootless && ids.subordinate == (subids.Range{}) {
		return 1
	}
	return idsPerContainer
}

// mapping maps a container's user or group ids to the host's. ownID is this process's own user or
// group id, and firstSubordinate is of the same kind.
func (ids idRange) mapping(ownID, firstSubordinate int) []specs.LinuxIDMapping {
	root := specs.LinuxIDMapping{ContainerID: 0, HostID: uint32(ownID), Size: 1}
	switch {
	case ids.privilege == realRoot:
		return []specs.LinuxIDMapping{{ContainerID: 0, HostID: uint32(ids.first), Size: idsPerContainer}}
	case ids.privilege == namespacedRoot:
		// The kernel refuses a range that spans two of this namespace's, as a rootless machine has.
		return []specs.LinuxIDMapping{root, {ContainerID: 1, HostID: 1, Size: idsPerContainer - 1}}
	case ids.count() > 1:
		return []specs.LinuxIDMapping{root, {ContainerID: 1, HostID: uint32(firstSubordinate), Size: subids.Count}}
	default:
		return []specs.LinuxIDMapping{root}
	}
}

// knownID returns an id of an image, or nobody's if containers do not have that id.
func knownID(id int) int {
	if id < 0 || id >= idsPerContainer {
		return nobodyID
	}
	return id
}

// hostID returns the host's id for an id in a container that is not rootless.
func (ids idRange) hostID(containerID int) int { return ids.first + knownID(containerID) }

// newOwners returns what gives the files of an image their owners.
func (ids idRange) newOwners() image.Owners { return ids }

// Finish implements image.Owners.
func (idRange) Finish(context.Context, string) error { return nil }

// Chown implements image.Owners. In a container with a single id, every file is root's.
func (ids idRange) Chown(path string, uid, gid int) error {
	if ids.privilege == rootless {
		return nil
	}
	return os.Lchown(path, ids.hostID(uid), ids.hostID(gid))
}

// chownToContainerRoot makes a file that this process has created belong to the container's root.
// Only under real root is that another user than this process's.
func (ids idRange) chownToContainerRoot(path string) error {
	if ids.privilege != realRoot {
		return nil
	}
	return os.Lchown(path, ids.first, ids.first)
}

// SetCapabilities implements image.Owners. A container with a single id needs none, since all its
// processes are root's.
func (ids idRange) SetCapabilities(path string, attribute []byte) error {
	scoped, isValid := scopeCapabilities(attribute, ids.first)
	if ids.privilege == rootless || !isValid {
		return nil
	}
	return setCapabilitiesAttribute(path, scoped)
}

// scopeCapabilities converts the attribute security.capability to its revision 3, which holds only in
// the user namespace whose root has rootID. The earlier revision would hold on the host too.
func scopeCapabilities(attribute []byte, rootID int) (scoped []byte, isValid bool) {
	// Both revisions have three bytes of flags, the revision, and the sets. The third adds the id.
	const revisionIndex, sizeWithoutID = 3, 20
	if len(attribute) != sizeWithoutID && len(attribute) != sizeWithoutID+4 {
		return nil, false
	}
	scoped = append(scoped, attribute[:sizeWithoutID]...)
	scoped[revisionIndex] = 3
	return binary.LittleEndian.AppendUint32(scoped, uint32(rootID)), true
}
