package oci

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/internal/subids"
)

// The root of a rootless container is the host's user. Where /etc/subuid gives that user more ids, the
// container has those for its other users, so that a script can run as one of them.

// subordinateIDsFile has the subids.Range of an instance, if it has one.
func subordinateIDsFile(inst local.Instance) string {
	return filepath.Join(inst.Dir, "subordinate-ids.json")
}

// usableSubordinateIDs returns this user's range, or says why a container cannot have one. Until that has
// worked once, it finds out by giving a file in dir to one of the ids. To make a user namespace is not enough:
// AppArmor may allow that, and then deny all rights in it.
func (r *runcRuntime) usableSubordinateIDs(ctx context.Context, dir string) (subids.Range, error) {
	own, isFound := subids.Own()
	if !isFound {
		return subids.Range{}, errors.New("/etc/subuid and /etc/subgid do not give this user 65536 ids")
	}
	if r.hasUsedSubordinateIDs.Load() {
		return own, nil
	}
	trialFile := filepath.Join(dir, "trial")
	if err := os.WriteFile(trialFile, nil, 0o600); err != nil {
		return subids.Range{}, errors.Trace(err)
	}
	defer func() { _ = os.Remove(trialFile) }()
	if err := own.Run(ctx, nil, "chown", "1:1", trialFile); err != nil {
		return subids.Range{}, err
	}
	r.hasUsedSubordinateIDs.Store(true)
	return own, nil
}

// imagesFor returns the store for the containers that have a range of subordinate ids, or none. Each range
// has a store of its own, since the files of its images belong to its ids.
func (r *runcRuntime) imagesFor(subordinate subids.Range) image.Store {
	store := r.images
	if subordinate == (subids.Range{}) {
		return store
	}
	store.Dir = fmt.Sprintf("%s-%d-%d", store.Dir, subordinate.UID, subordinate.GID)
	store.NewOwners = func() image.Owners {
		return &deferredOwners{ids: subordinate, agentBinary: r.agentBinary, byInode: map[uint64]subids.File{}}
	}
	return store
}

// deferredOwners notes the owner of each file that is unpacked, and gives them all at the end. This
// process may not do that itself, nor could it go on unpacking into a directory that it had given away.
type deferredOwners struct {
	ids         subids.Range
	agentBinary func(launch.Platform) (string, error)

	// byInode is not by path, since a later layer may delete a path, or link it to another file.
	byInode map[uint64]subids.File
}

// Chown implements image.Owners.
func (o *deferredOwners) Chown(path string, uid, gid int) error {
	inode, err := inodeOf(path)
	o.byInode[inode] = subids.File{UID: knownID(uid), GID: knownID(gid)}
	return err
}

// SetCapabilities implements image.Owners.
func (o *deferredOwners) SetCapabilities(path string, attribute []byte) error {
	inode, err := inodeOf(path)
	file := o.byInode[inode]
	file.Capabilities, _ = scopeCapabilities(attribute, 0) // A malformed attribute is left out.
	o.byInode[inode] = file
	return err
}

// Finish implements image.Owners.
func (o *deferredOwners) Finish(ctx context.Context, root string) error {
	files, err := o.filesToChange(root)
	if err != nil || len(files) == 0 {
		return errors.Trace(err)
	}
	croft, err := o.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Annotate(o.ids.Chown(ctx, croft, files), "cannot give its files their owners")
}

// filesToChange lists the files below root that are not plainly root's, which they are already.
func (o *deferredOwners) filesToChange(root string) ([]subids.File, error) {
	var files []subids.File
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		inode, err := inodeOf(path)
		if file := o.byInode[inode]; file.UID != 0 || file.GID != 0 || file.Capabilities != nil {
			file.Path = []byte(path)
			files = append(files, file)
		}
		return err
	})
	return files, err
}

func inodeOf(path string) (uint64, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Stat_t).Ino, nil
}
