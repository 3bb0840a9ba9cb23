package binaries

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
)

const (
	// lightAgentSuffix turns the import path of croft into that of its light agent.
	lightAgentSuffix = "-agent"

	// trialTimeout is how long an agent may take to print its version.
	trialTimeout = time.Minute

	// errUnusable is the kind of error for a bundled file that cannot be handed out.
	errUnusable = errors.ConstError("unusable")
)

// findBundled returns the paths of the agents that were installed together with the executable.
// For PREFIX/bin/croft, each is at PREFIX/lib/croft/OS-ARCH/croft.
func findBundled(executable string) []string {
	resolved, err := filepath.EvalSymlinks(executable)
	if err != nil {
		return nil
	}

	dir := filepath.Join(filepath.Dir(resolved), "..", "lib", "croft")
	matches, _ := fs.Glob(os.DirFS(dir), "*/croft") // The pattern is well formed.
	var paths []string
	for _, match := range matches {
		paths = append(paths, filepath.Join(dir, match))
	}
	return paths
}

// importBundled copies the bundled agents into the store. After an error, the next call goes on
// with the agent that failed. The caller holds s.mu.
func (s *Store) importBundled() error {
	for len(s.pendingBundled) > 0 {
		if err := s.importOneBundled(s.pendingBundled[0]); err != nil {
			return err
		}
		s.pendingBundled = s.pendingBundled[1:]
	}
	return nil
}

// importOneBundled passes over a file that is no working agent of the controller's own build, and logs why.
func (s *Store) importOneBundled(path string) error {
	binary, err := s.copyBundled(path)
	if errors.Is(err, errUnusable) {
		s.logger.Warningf("machines do not get the agent %s: %v", path, err)
		return nil
	}
	if err != nil {
		return err
	}
	s.bundled = append(s.bundled, binary)
	return nil
}

// copyBundled copies a bundled agent into the store, unless it is there already.
func (s *Store) copyBundled(path string) (launch.Binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return launch.Binary{}, errors.WithType(err, errUnusable)
	}
	defer func() { _ = file.Close() }()

	binary, isStored := s.storedCopyOf(file)
	if !isStored {
		binary, err = inspectFile(file)
		// That has read the whole file, which an idle controller would keep in its heap for minutes.
		debug.FreeOSMemory()
		if err != nil {
			return launch.Binary{}, errors.WithType(err, errUnusable)
		}
	}
	if binary.Version != s.own.Version || !builtTogether(s.ownFile, file) {
		return launch.Binary{}, errors.WithType(errors.New("it was not built together with this controller"), errUnusable)
	}
	if isStored {
		return binary, nil
	}

	if err := s.write(binary, fromBeginning(file)); err != nil {
		return launch.Binary{}, err
	}
	return binary, s.removeUnlessItRuns(binary)
}

// removeUnlessItRuns tries a stored agent, if that is for this host's platform. A file can be damaged
// in a way that only running it shows.
func (s *Store) removeUnlessItRuns(binary launch.Binary) error {
	if binary.Platform != s.own.Platform {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), trialTimeout)
	defer cancel()
	runErr := exec.CommandContext(ctx, s.pathOf(binary), "version").Run()
	if runErr == nil {
		return nil
	}

	if err := os.RemoveAll(filepath.Dir(s.pathOf(binary))); err != nil {
		return errors.Trace(err)
	}
	s.scan()
	return errors.WithType(errors.Annotate(runErr, "it does not run"), errUnusable)
}

// storedCopyOf returns the stored binary that has the content of a file, if there is one.
func (s *Store) storedCopyOf(file *os.File) (launch.Binary, bool) {
	checksum, err := checksumOf(file)
	if err != nil {
		return launch.Binary{}, false
	}
	index := slices.IndexFunc(s.stored, func(stored launch.Binary) bool { return stored.SHA256 == checksum })
	if index < 0 {
		return launch.Binary{}, false
	}
	return s.stored[index], true
}

func inspectFile(file *os.File) (launch.Binary, error) {
	info, err := file.Stat()
	if err != nil {
		return launch.Binary{}, err
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(fromBeginning(file)); err != nil {
		return launch.Binary{}, err
	}
	return inspect(content.Bytes())
}

// builtTogether reports whether an agent is the controller's program or its light agent, from the
// same commit. So a program that embeds Croft, whose agents have more types of cloud, never hands
// out those of croft. Nor does a croft that has replaced another hand out what that has left.
func builtTogether(controller, agent *os.File) bool {
	ofController, err := buildinfo.Read(controller)
	if err != nil {
		return false
	}
	ofAgent, err := buildinfo.Read(agent)
	if err != nil {
		return false
	}

	sameProgram := ofAgent.Path == ofController.Path || ofAgent.Path == ofController.Path+lightAgentSuffix
	version := ofController.Main.Version
	if !sameProgram || ofAgent.Main.Version != version {
		return false
	}

	// Go derives the version of the main module from the commit. Without a commit, or with changes to
	// it, two builds can differ. The agent is built last, so an older one is from an earlier build.
	namesTheSource := version != "" && version != "(devel)" && !strings.HasSuffix(version, "+dirty")
	return namesTheSource || !isOlder(agent, controller)
}

// isOlder reports whether a file was written before another, or that is not known.
func isOlder(file, other *os.File) bool {
	ofFile, err := file.Stat()
	if err != nil {
		return true
	}
	ofOther, err := other.Stat()
	return err != nil || ofFile.ModTime().Before(ofOther.ModTime())
}
