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

// A machine starts its containers with the host's runc, which is seldom static. runc starts itself
// again with an empty environment, so its libraries must be at the paths that they have on the host.

// spareLibraries is where a machine from an image has those libraries, each under its path on the host.
// Mounted at their own paths, they would be in the way of the image's package manager.
const spareLibraries = toolsDir + "/libraries"

// runcMounts returns the mounts that give a container the host's runc, with its libraries.
func (r *runtime) runcMounts(ctx context.Context, in local.Instance) ([]specs.Mount, error) {
	runc, err := findRunc()
	if err != nil {
		return nil, err
	}
	if runc == runcPath {
		if err := linkSpareLibraries(spareLibraries, "/"); err != nil {
			return nil, errors.Annotate(err, "cannot give the host's runc its libraries")
		}
	}
	libraries, err := r.libraries.of(ctx, runc)
	if err != nil {
		return nil, err
	}
	staged, err := stageRunc(in, r.user, runc)
	if err != nil {
		return nil, err
	}
	mounts := []specs.Mount{bind(staged, runcDir, "ro")}
	for _, library := range libraries {
		switch {
		case in.Base != local.HostBase:
			mounts = append(mounts, bind(library, spareLibraries+library, "ro"))
		case !inSystemDir(library):
			mounts = append(mounts, bind(library, library, "ro"))
		}
	}
	return mounts, nil
}

func inSystemDir(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// A libraryCache spares the starts that come together from each asking for the same list.
type libraryCache struct {
	mu      sync.Mutex
	program string
	asked   time.Time
	paths   []string
}

func (c *libraryCache) of(ctx context.Context, program string) ([]string, error) {
	// This is short, since an upgrade of the host may move a library at any time.
	const fresh = 5 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.program == program && time.Since(c.asked) < fresh {
		return c.paths, nil
	}
	paths, err := librariesOf(ctx, program)
	if err != nil {
		return nil, err
	}
	c.program, c.asked, c.paths = program, time.Now(), paths
	return paths, nil
}

// librariesOf asks a program's loader which files it needs. The loader is one of them.
func librariesOf(ctx context.Context, program string) ([]string, error) {
	loader := linkage.Loader(program)
	if loader == "" {
		return nil, nil
	}
	output, err := exec.CommandContext(ctx, loader, "--list", program).CombinedOutput()
	if err != nil {
		return nil, errors.Errorf("%s cannot run here (%v): %s; install runc from this system's own packages", program, err, output)
	}
	return parseLibraries(string(output)), nil
}

// parseLibraries reads lines such as "libc.so.6 => /lib/libc.so.6 (0x7f00)" and "/lib/ld.so (0x7f00)".
func parseLibraries(listing string) []string {
	var paths []string
	for line := range strings.Lines(listing) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " (0x")
		name, path, _ := strings.Cut(line, " => ")
		if filepath.IsAbs(name) {
			path = name
		}
		if filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// linkSpareLibraries links to each file below spare from the same path below root, unless something is there.
// A machine does so only when it first starts a container, so that the others keep their image as it is.
func linkSpareLibraries(spare, root string) error {
	if !isDir(spare) {
		return nil
	}
	return filepath.WalkDir(spare, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		link := filepath.Join(root, strings.TrimPrefix(path, spare))
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			return err
		}
		if err := os.Symlink(path, link); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}
