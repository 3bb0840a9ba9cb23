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

// filesBeside reads the files that a fleet file in dir names, each source once.
func filesBeside(dir string) fleet.FileReader {
	read := map[string][]work.File{}
	return func(source string) (_ []work.File, err error) {
		path := absolute(source, dir)
		if rest, ok := strings.CutPrefix(source, "~/"); ok {
			home, _ := os.UserHomeDir() // without one, it is not found
			path = filepath.Join(home, rest)
		}
		if read[path] == nil {
			var tree fileTree
			err = tree.add(path, "")
			read[path] = tree.files
		}
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = errors.Errorf("cannot read %s: %v", cause.Path, cause.Err)
		}
		return read[path], err
	}
}

// A fileTree gathers a file, or those below a directory. It follows links.
type fileTree struct {
	files         []work.File
	entries, size int64
}

func (t *fileTree) add(path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if t.entries++; info.Mode().IsRegular() {
		t.size += info.Size()
	}
	switch {
	case t.entries > 2*work.MaxFiles || len(t.files) >= work.MaxFiles || t.size > work.MaxFilesSize:
		return errors.Errorf("with %s, files has more than %d files or %d MiB; have setup fetch the large ones", path, work.MaxFiles, work.MaxFilesSize>>20)
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		t.files = append(t.files, work.File{Path: name, Mode: info.Mode().Perm(), Content: content})
		return err
	case !info.IsDir():
		return errors.Errorf("%s is neither a file nor a directory", path)
	}
	entries, err := os.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		if child := entries[i].Name(); child != ".git" {
			err = t.add(filepath.Join(path, child), filepath.ToSlash(filepath.Join(name, child)))
		}
	}
	return err
}
