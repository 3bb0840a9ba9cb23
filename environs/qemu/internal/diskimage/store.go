// Package diskimage fetches the disk images of virtual machines, and keeps one raw copy of each for all
// of them. Begin reading at [Store.Link].
//
// A store is a directory, which several processes may share. It has:
//
//	ALGORITHM-CHECKSUM.raw  an image that was downloaded
//	file-HASH.raw           a copy of a file of this host, which its owner is thus free to change
//	NAME@VERSION.json       the checksum that a stock image had when it was last fetched
//	*.lock                  held while the image of the same name is made or removed
//	*.download, *.partial   an image that is being made
//
// A machine has a hard link to its image. So the number of links says whether an image is in use.
package diskimage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/system"
)

const (
	imageSuffix    = ".raw"
	downloadSuffix = ".download"
	partialSuffix  = ".partial"
	lockSuffix     = ".lock"

	copyPrefix = "file-"

	// An image that no machine has is kept for this long. A copy is quickly made again.
	downloadLifetime = 7 * 24 * time.Hour
	copyLifetime     = time.Hour
)

// Store has the images of one host.
type Store struct {
	// Dir is the store's directory. It need not exist yet.
	Dir string
}

// Link makes target a hard link to the raw image that a base names, and fetches that if need be. It
// returns the checksum of a download, as ALGORITHM:HEX, and "" for a file.
func (s Store) Link(ctx context.Context, base, target string) (digest string, _ error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", errors.Trace(err)
	}
	src, err := s.resolve(ctx, base)
	if err != nil {
		return "", err
	}
	return s.linkLatest(ctx, src, Name(base), target)
}

// linkLatest takes the version of a stock image that the host has, if the latest one cannot be had.
func (s Store) linkLatest(ctx context.Context, src source, name, target string) (digest string, _ error) {
	err := s.link(ctx, src, name, target)
	if src.stock == nil {
		return src.checksum.String(), err
	}
	if err == nil {
		_ = durable.WriteJSON(src.stock.path, src.checksum) // If this fails, the next start looks it up again.
		return src.checksum.String(), nil
	}

	earlier := newDownload(src.url, src.stock.known)
	if linkErr := os.Link(filepath.Join(s.Dir, earlier.key+imageSuffix), target); linkErr != nil {
		return "", err
	}
	return earlier.checksum.String(), nil
}

func (s Store) link(ctx context.Context, src source, name, target string) error {
	entry := filepath.Join(s.Dir, src.key)
	if err := os.Link(entry+imageSuffix, target); err == nil {
		return nil
	}
	environs.ReportProgress(ctx, "fetching the image "+name)
	lock := flock.New(entry + lockSuffix)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()

	// Another start may have fetched the image while this one waited for the lock.
	if _, err := os.Stat(entry + imageSuffix); err != nil {
		if err := src.fetchTo(ctx, entry); err != nil {
			return err
		}
	}
	return errors.Trace(os.Link(entry+imageSuffix, target))
}

// fetchTo makes the image of an entry, whose lock the caller holds.
func (src source) fetchTo(ctx context.Context, entry string) error {
	defer removeDrafts(entry)

	original := src.path
	if src.url != "" {
		original = entry + downloadSuffix
		if err := src.download(ctx, original); err != nil {
			return err
		}
	}
	format, err := formatOf(original)
	if err != nil {
		return permanent(err)
	}

	// With -t, qemu-img syncs the file at the end.
	partial := entry + partialSuffix
	if err := system.Run(ctx, "qemu-img", "convert", "-f", format, "-O", "raw", "-t", "writeback", original, partial); err != nil {
		return err
	}
	if err := os.Rename(partial, entry+imageSuffix); err != nil {
		return errors.Trace(err)
	}
	return durable.Sync(filepath.Dir(entry))
}

// removeDrafts ignores errors. RemoveUnused tries again.
func removeDrafts(entry string) {
	_ = os.Remove(entry + downloadSuffix)
	_ = os.Remove(entry + partialSuffix)
}

// RemoveUnused removes the images that no machine has had for a while, and whatever interrupted fetches
// have left.
func (s Store) RemoveUnused() error { return s.removeUnusedAt(time.Now()) }

func (s Store) removeUnusedAt(now time.Time) error {
	files, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return errors.Trace(err)
	}
	for _, file := range files {
		// An entry's lock is made first, and stays.
		if key, isLock := strings.CutSuffix(file.Name(), lockSuffix); isLock {
			if err := s.removeIfUnused(key, now); err != nil {
				return errors.Trace(err)
			}
		}
	}
	return nil
}

func (s Store) removeIfUnused(key string, now time.Time) error {
	entry := filepath.Join(s.Dir, key)
	lock := flock.New(entry + lockSuffix)
	if isFree, err := lock.TryLock(); !isFree {
		return err
	}
	defer func() { _ = lock.Close() }()
	removeDrafts(entry)

	var image unix.Stat_t
	if err := unix.Stat(entry+imageSuffix, &image); err != nil {
		return nil // There is no image to remove.
	}
	lifetime := downloadLifetime
	if strings.HasPrefix(key, copyPrefix) {
		lifetime = copyLifetime
	}
	// A file's time of change is also when it last gained or lost a link.
	if image.Nlink > 1 || now.Sub(time.Unix(image.Ctim.Unix())) < lifetime {
		return nil
	}
	return os.Remove(entry + imageSuffix)
}

func permanent(cause error) error { return &environs.Error{Kind: environs.Permanent, Err: cause} }
