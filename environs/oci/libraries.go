package oci

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/linkage"
)

// A machine starts its own containers with the host's runc, which usually needs shared libraries.
// runc executes itself again with an empty environment, so LD_LIBRARY_PATH is of no use: the
// libraries must be at the paths that they have on the host.

// hostLibrariesDir is where a machine with an image has runc's libraries mounted, each under its
// path on the host. Mounted at those paths themselves, they would be in the way of the image's
// package manager. linkMissingLibraries links to them when they are needed.
const hostLibrariesDir = toolsDir + "/libraries"

// runcMounts returns the mounts that give a container the host's runc, with its libraries. If this
// host is an oci machine itself, runcMounts first makes the runc here able to run.
func (r *runcRuntime) runcMounts(ctx context.Context, inst local.Instance) ([]specs.Mount, error) {
	runc, err := findRunc()
	if err != nil {
		return nil, err
	}
	if isFromOuterHost := runc == runcPath; isFromOuterHost {
		if err := linkMissingLibraries(hostLibrariesDir, "/"); err != nil {
			return nil, errors.Annotate(err, "cannot give the host's runc its libraries")
		}
	}
	libraries, err := r.runcLibraries.get(ctx, runc)
	if err != nil {
		return nil, err
	}
	dirWithRunc, err := runcDirFor(inst, r.privilege, runc, pathExists(runcDir))
	if err != nil {
		return nil, err
	}
	return append([]specs.Mount{bindReadOnly(dirWithRunc, runcDir)}, libraryMounts(inst, libraries)...), nil
}

// libraryMounts returns the mounts for those of runc's libraries that a container does not see
// anyway.
func libraryMounts(inst local.Instance, libraries []string) []specs.Mount {
	var mounts []specs.Mount
	for _, library := range libraries {
		switch {
		case inst.Base != local.HostBase:
			mounts = append(mounts, bindReadOnly(library, hostLibrariesDir+library))
		case !isInSystemDir(library):
			mounts = append(mounts, bindReadOnly(library, library))
		}
	}
	return mounts
}

// libraryCacheLifetime is short, since an upgrade of the host may move a library at any time.
const libraryCacheLifetime = 5 * time.Second

// A libraryCache remembers the libraries of one program, so that concurrent starts do not each run
// the dynamic loader. The zero value is ready.
type libraryCache struct {
	mu        sync.Mutex
	program   string
	libraries []string
	listedAt  time.Time
}

// get returns the result of listLibraries, from the cache if that is recent.
func (c *libraryCache) get(ctx context.Context, program string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.program == program && time.Since(c.listedAt) < libraryCacheLifetime {
		return c.libraries, nil
	}

	libraries, err := listLibraries(ctx, program)
	if err != nil {
		return nil, err
	}
	c.program = program
	c.libraries = libraries
	c.listedAt = time.Now()
	return libraries, nil
}

// listLibraries asks a program's dynamic loader which files the program needs. The loader itself
// is one of them. A static program needs none.
func listLibraries(ctx context.Context, program string) ([]string, error) {
	loader := linkage.Loader(program)
	if loader == "" {
		return nil, nil
	}
	output, err := exec.CommandContext(ctx, loader, "--list", program).CombinedOutput()
	if err != nil {
		return nil, errors.Errorf("%s cannot run here (%v): %s; install runc from this system's own packages",
			program, err, output)
	}
	return parseLibraries(string(output)), nil
}

// parseLibraries returns the sorted paths in a loader's listing. That has lines such as
// "libc.so.6 => /lib/libc.so.6 (0x7f00)" and "/lib/ld.so (0x7f00)".
func parseLibraries(listing string) []string {
	var paths []string
	for line := range strings.Lines(listing) {
		withoutAddress, _, _ := strings.Cut(strings.TrimSpace(line), " (0x")
		name, path, _ := strings.Cut(withoutAddress, " => ")
		if filepath.IsAbs(name) {
			// The program asks for the file under this path, wherever the path leads on the host.
			path = name
		}
		if filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// linkMissingLibraries makes a link at root/PATH for each file at librariesDir/PATH, unless root
// already has something there. A machine does so only when it starts a container, so that a machine
// without containers keeps its image as it is.
func linkMissingLibraries(librariesDir, root string) error {
	if !isDir(librariesDir) {
		return nil
	}
	return filepath.WalkDir(librariesDir, func(library string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return nil
		}

		link := filepath.Join(root, strings.TrimPrefix(library, librariesDir))
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			return err
		}
		err = os.Symlink(library, link)
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
}
