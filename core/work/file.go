package work

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// The limits of a recipe's files: their number, and their total size in bytes.
const (
	MaxFiles     = 1000
	MaxFilesSize = 4 << 20
)

// File is a file that a machine gets. Its JSON is part of the Recipe's, and follows the same rule.
type File struct {
	// Path is absolute, or relative to the directory of the machine's scripts.
	Path    string      `json:"path"`
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content,omitempty"`

	// Owner is a user as CheckUser takes it, who need only exist once setup has run. It is empty for root.
	Owner string `json:"owner,omitempty"`
}

// CheckDestination refuses a path at which no file or directory may be placed on a machine.
func CheckDestination(destination string) error {
	printable := text.Line(destination)
	inHome := strings.HasPrefix(destination, "~")
	climbs := slices.Contains(strings.Split(destination, "/"), "..")
	if destination == "" || destination != printable || inHome || climbs {
		return errors.Errorf("%q is no destination; give a path below $%s, or an absolute one, without .. or ~",
			printable, DirVariable)
	}
	return nil
}

// normalizeFiles cleans the paths and modes of files, and sorts them by path, all in place.
// It refuses files that could not all be written.
func normalizeFiles(files []File) error {
	size := 0
	isFile := map[string]bool{}
	for i := range files {
		file := &files[i]
		if err := CheckDestination(file.Path); err != nil {
			return err
		}
		if err := CheckUser(file.Owner); err != nil {
			return errors.Annotatef(err, "the owner of %s", file.Path)
		}
		file.Path = path.Clean(file.Path)
		file.Mode = file.Mode.Perm()
		if isFile[file.Path] || file.Path == "." || file.Path == "/" {
			return errors.Errorf("files has %q twice, or as the name of no file", file.Path)
		}
		isFile[file.Path] = true
		size += len(file.Content)
	}
	if len(files) > MaxFiles || size > MaxFilesSize {
		return errors.Errorf("files has more than %d files or %d MiB; have setup fetch the large ones",
			MaxFiles, MaxFilesSize>>20)
	}

	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })

	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if isFile[dir] {
				return errors.Errorf("files has %q as a file and as a directory", dir)
			}
		}
	}
	return nil
}
