package binaries

import (
	"bytes"
	"debug/buildinfo"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/croftworks/croft/core/launch"
)

// lightAgentSuffix turns the import path of croft into that of its light agent.
const lightAgentSuffix = "-agent"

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

// importOneBundled passes over a file that is not an agent of the controller's own build.
func (s *Store) importOneBundled(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // the controller works without a bundled agent
	}
	defer func() { _ = file.Close() }()
	if !builtTogether(s.ownFile, file) {
		return nil
	}

	binary, isStored := s.storedCopyOf(file)
	if !isStored {
		binary, err = inspectFile(file)
	}
	if err != nil || binary.Version != s.own.Version {
		return nil //nolint:nilerr // the controller works without a bundled agent
	}

	if !isStored {
		if err := s.write(binary, fromBeginning(file)); err != nil {
			return err
		}
	}
	s.bundled = append(s.bundled, binary)
	return nil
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
func builtTogether(controller, agent io.ReaderAt) bool {
	ofController, err := buildinfo.Read(controller)
	if err != nil {
		return false
	}
	ofAgent, err := buildinfo.Read(agent)
	if err != nil {
		return false
	}

	sameProgram := ofAgent.Path == ofController.Path || ofAgent.Path == ofController.Path+lightAgentSuffix
	// Go derives the version of the main module from the commit, if it knows that.
	return sameProgram && ofAgent.Main.Version == ofController.Main.Version
}
