package commands

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/work"
)

// A fleetFile is what a fleet file declares, with the directories of its stacks.
type fleetFile struct {
	fleet.Fleet
	sources fleetSources
}

// readFleet reads a fleet file, with the files that it names. The fleet that it returns always
// names its model, and has only absolute paths.
func (s *session) readFleet(path string) (fleetFile, error) {
	data, err := s.readInput(path, fleet.MaxSize)
	if err != nil {
		return fleetFile{}, err
	}
	dir := filepath.Dir(path)
	declared, err := fleet.Parse(inputName(path), data, newFleetFileReader(dir))
	if err != nil {
		return fleetFile{}, err
	}

	if declared.Model == "" {
		declared.Model = s.modelName()
	}
	if s.modelFlag != "" && s.modelFlag != declared.Model {
		return fleetFile{}, errors.Errorf("%s is for model %q, and -m names %q; drop one of them",
			inputName(path), declared.Model, s.modelFlag)
	}

	s.resolveFleetPaths(&declared, dir)
	sources, err := packFleetSources(declared, path)
	if err != nil {
		return fleetFile{}, errors.Annotate(err, inputName(path))
	}
	return fleetFile{Fleet: declared, sources: sources}, nil
}

// newFleetFileReader returns the reader for the key "files" of a fleet file that lies in dir. A
// source that several pools name is read only once.
func newFleetFileReader(dir string) fleet.FileReader {
	cache := map[string][]work.File{}
	return func(source string) ([]work.File, error) {
		path := sourcePath(source, dir)
		if files, isCached := cache[path]; isCached {
			return files, nil
		}

		var collector fileCollector
		err := collector.add(path, "")
		if pathErr, isPathErr := errors.AsType[*fs.PathError](err); isPathErr {
			return nil, cannotRead(pathErr.Path, pathErr)
		}
		if err != nil {
			return nil, err
		}
		cache[path] = collector.files
		return collector.files, nil
	}
}

// sourcePath returns where a source in a fleet file lies on this host.
func sourcePath(source, dir string) string {
	if belowHome, isInHome := strings.CutPrefix(source, "~/"); isInHome {
		userHome, _ := os.UserHomeDir() // Without a home directory, the file is just not found.
		return filepath.Join(userHome, belowHome)
	}
	return absolutePath(source, dir)
}

// maxVisitedEntries limits the files and the directories of a source together. A source can have
// few files and yet be endless, with links that lead in circles.
const maxVisitedEntries = 2 * work.MaxFiles

// A fileCollector reads one file, or all the files below a directory. It follows symbolic links,
// and leaves out .git.
type fileCollector struct {
	files []work.File

	visitedEntries int
	totalSize      int64
}

// add reads what is at path. Name is that path relative to the source, and is "" for the source.
func (c *fileCollector) add(path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}

	c.visitedEntries++
	if info.Mode().IsRegular() {
		c.totalSize += info.Size()
	}
	tooMany := c.visitedEntries > maxVisitedEntries || len(c.files) >= work.MaxFiles
	if tooMany || c.totalSize > work.MaxFilesSize {
		return errors.Errorf("with %s, files has more than %d files or %d MiB; have setup fetch the large ones",
			path, work.MaxFiles, work.MaxFilesSize>>20)
	}

	switch {
	case info.Mode().IsRegular():
		return c.addFile(path, name, info.Mode().Perm())
	case info.IsDir():
		return c.addDirectory(path, name)
	default:
		return errors.Errorf("%s is neither a file nor a directory", path)
	}
}

func (c *fileCollector) addFile(path, name string, mode fs.FileMode) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.files = append(c.files, work.File{Path: name, Mode: mode, Content: content})
	return nil
}

func (c *fileCollector) addDirectory(path, name string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == ".git" {
			continue
		}
		childName := filepath.ToSlash(filepath.Join(name, entry.Name()))
		if err := c.add(filepath.Join(path, entry.Name()), childName); err != nil {
			return err
		}
	}
	return nil
}
