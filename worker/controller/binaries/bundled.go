package binaries

import (
	"bytes"
	"debug/buildinfo"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/croftworks/croft/core/launch"
)

// findBundled returns the paths of the agents for other platforms that a package has installed
// together with the executable. For PREFIX/bin/croft, each is at PREFIX/lib/croft/OS-ARCH/croft.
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

func (s *Store) importOneBundled(path string) error {
	for _, stored := range s.stored {
		if s.looksLikeCopy(stored, path) {
			return nil
		}
	}
	binary, content, usable := s.readBundled(path)
	if !usable {
		return nil
	}
	return s.write(binary, bytes.NewReader(content))
}

// readBundled reads a bundled file. The file is usable only if it is an agent, of the same version
// and the same program as the controller.
func (s *Store) readBundled(path string) (binary launch.Binary, content []byte, usable bool) {
	content, err := os.ReadFile(path)
	if err != nil {
		return launch.Binary{}, nil, false
	}
	binary, err = inspect(content)
	if err != nil {
		return launch.Binary{}, nil, false
	}
	sameVersion := binary.Version == s.own.Version
	sameProgram := mainPackage(bytes.NewReader(content)) == mainPackage(s.ownFile)
	return binary, content, sameVersion && sameProgram
}

// mainPackage returns the import path of a Go program's main package, or "" for any other file. It
// tells croft from a program that embeds Croft, whose agents have more types of cloud.
func mainPackage(program io.ReaderAt) string {
	info, err := buildinfo.Read(program)
	if err != nil {
		return ""
	}
	return info.Path
}

// looksLikeCopy reports whether a stored binary was copied from a bundled file, judging by their
// sizes and times. That spares each start of the controller from reading the bundled files again.
func (s *Store) looksLikeCopy(stored launch.Binary, bundledPath string) bool {
	platformDir := filepath.Base(filepath.Dir(bundledPath))
	if stored.Version != s.own.Version || platformDir != stored.OS+"-"+stored.Arch {
		return false
	}
	original, err := os.Stat(bundledPath)
	if err != nil {
		return false
	}
	copied, err := os.Stat(s.pathOf(stored))
	if err != nil {
		return false
	}
	return copied.Size() == original.Size() && !copied.ModTime().Before(original.ModTime())
}
