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

// bundledWith returns the agents that a package has installed beside PREFIX/bin/croft,
// each in PREFIX/lib/croft/OS-ARCH/croft.
func bundledWith(executable string) []string {
	resolved, err := filepath.EvalSymlinks(executable)
	if err != nil {
		return nil
	}
	dir := filepath.Join(filepath.Dir(resolved), "..", "lib", "croft")
	paths, _ := fs.Glob(os.DirFS(dir), "*/croft") // the pattern is well formed
	for i := range paths {
		paths[i] = filepath.Join(dir, paths[i])
	}
	return paths
}

// takeBundled stores them, but for any that is of another version or of another program, or is no agent.
func (s *Store) takeBundled() error {
	for ; len(s.bundled) > 0; s.bundled = s.bundled[1:] {
		if slices.ContainsFunc(s.stored, func(b launch.Binary) bool { return s.isCopy(b, s.bundled[0]) }) {
			continue
		}
		content, _ := os.ReadFile(s.bundled[0]) // what cannot be read is no agent
		if b, err := inspect(content); err == nil && b.Version == s.own.Version && mainPackage(bytes.NewReader(content)) == mainPackage(s.source) {
			if err := s.write(b, bytes.NewReader(content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mainPackage tells croft from a program that embeds it, whose agents have more types of cloud.
func mainPackage(program io.ReaderAt) string {
	info, err := buildinfo.Read(program)
	if err != nil {
		return ""
	}
	return info.Path
}

// isCopy spares each start of the controller from reading them again.
func (s *Store) isCopy(b launch.Binary, bundled string) bool {
	original, originalErr := os.Stat(bundled)
	stored, err := os.Stat(s.pathOf(b))
	return originalErr == nil && err == nil && b.Version == s.own.Version && filepath.Base(filepath.Dir(bundled)) == b.OS+"-"+b.Arch &&
		stored.Size() == original.Size() && !stored.ModTime().Before(original.ModTime())
}
