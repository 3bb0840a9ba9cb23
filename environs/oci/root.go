package oci

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/pivot"
)

// The root directory in which runc starts a container has only links and mount points. It is made
// at each boot, and removed at each halt.

// The paths of Croft's own programs inside a container.
const (
	toolsDir  = "/.croft"
	agentPath = toolsDir + "/croft"

	// runcPath is a link to the runc in runcDir. runccopy.go says why runc needs a directory.
	runcPath = toolsDir + "/runc"
	runcDir  = toolsDir + "/runc.d"
)

// realRootsParent has the root directories of the containers that real root starts. runc must reach
// such a directory as the container's user, who cannot enter a private home.
const realRootsParent = "/run/croft-oci"

// systemDirs have the host's programs and libraries. Each may be a directory, a link, or missing.
var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

func isInSystemDir(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// rootDir returns the path, on the host, of the container's root directory.
func (r *runcRuntime) rootDir(inst local.Instance) string {
	if r.privilege == realRoot {
		return filepath.Join(realRootsParent, string(inst.ID))
	}
	return filepath.Join(inst.Dir, "root")
}

// makeRoot makes the container's root directory. It returns the host's system directories that must
// be mounted into the container, of which a container with an image has none.
func (r *runcRuntime) makeRoot(inst local.Instance, ids idRange) (systemDirsToMount []string, err error) {
	root := r.rootDir(inst)
	if err := r.makeEmptyRoot(root, ids); err != nil {
		return nil, errors.Trace(err)
	}

	entries := []treeEntry{dirEntry(toolsDir, 0o755), linkEntry(runcPath, runcDir+"/runc")}
	for _, dir := range systemDirs {
		if inst.Base != local.HostBase {
			// A croft that is not static needs the image's libraries before it can change the root.
			entries = append(entries, linkEntry(dir, pivot.NewRoot+dir))
			continue
		}
		if target, err := os.Readlink(dir); err == nil {
			entries = append(entries, linkEntry(dir, target))
		} else if isDir(dir) {
			systemDirsToMount = append(systemDirsToMount, dir)
		}
	}
	if err := ids.createTree(root, entries...); err != nil {
		return nil, errors.Trace(err)
	}
	return systemDirsToMount, nil
}

// makeEmptyRoot makes the directory root, and its parent if need be.
func (r *runcRuntime) makeEmptyRoot(root string, ids idRange) error {
	// The halt of another container can remove realRootsParent just after it has been made here.
	const tries = 10
	var err error
	for range tries {
		err = ids.createTree(root, dirEntry("/", 0o755))
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return err
	}

	if r.privilege == realRoot {
		// The container's user must be able to pass through the parent, but need not list it.
		return os.Chmod(realRootsParent, 0o711)
	}
	return nil
}

func (r *runcRuntime) removeRoot(inst local.Instance) error {
	if err := os.RemoveAll(r.rootDir(inst)); err != nil {
		return errors.Trace(err)
	}
	if r.privilege == realRoot {
		// This fails, as it should, while another container has its root there.
		_ = os.Remove(realRootsParent)
	}
	return nil
}
