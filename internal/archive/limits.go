package archive

import (
	"archive/tar"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/juju/errors"
)

const (
	// MaxEntries is the most files, directories and links that an archive may have.
	MaxEntries = 20_000

	// MaxUnpacked is the most bytes that an archive's files may have together.
	MaxUnpacked = 512 << 20
)

// An entryCounter adds up the entries of one archive, and holds them to the limits.
type entryCounter struct {
	entries int
	bytes   int64
}

// add counts an entry, or refuses it if the archive would then be beyond a limit.
func (c *entryCounter) add(header *tar.Header) error {
	if c.entries == MaxEntries {
		return errors.Errorf("there are more than %d files and directories", MaxEntries)
	}

	// The size is compared with what is left, since adding a huge size could overflow.
	if header.Size > MaxUnpacked-c.bytes {
		return errors.Errorf("with %q the files have more than %d MiB", header.Name, MaxUnpacked>>20)
	}
	c.entries++
	c.bytes += header.Size
	return nil
}

// checkLink refuses a symbolic link that leads out of the root, by itself or through other links.
// The link must exist in the root already. It may dangle.
func checkLink(root *os.Root, name, target string) error {
	if !staysInside(root, name, target) {
		return errors.Errorf("the link %q, to %q, does not stay inside the directory", name, target)
	}
	return nil
}

func staysInside(root *os.Root, name, target string) bool {
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return false
	}

	// The target looks local, but may pass through another link. A Root refuses to follow one out.
	_, err := root.Stat(name)
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
