package image

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/remove"
)

// RemoveUnused removes the images that have had no container for the grace period, and whatever
// interrupted fetches have left. A container counts as gone from the first call that finds it so.
func (s Store) RemoveUnused(gracePeriod time.Duration) error {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return errors.Trace(err)
	}
	for _, entry := range entries {
		if err := s.removeEntryIfUnused(entry.Name(), gracePeriod); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

func (s Store) removeEntryIfUnused(name string, gracePeriod time.Duration) error {
	path := filepath.Join(s.Dir, name)
	switch {
	case strings.HasPrefix(name, lockPrefix):
		return nil

	case strings.HasPrefix(name, baseLinkPrefix):
		if _, err := os.Stat(path); err != nil {
			// The link's image is gone. If the link cannot be removed, it does no harm.
			_ = os.Remove(path)
		}
		return nil

	case strings.HasPrefix(name, partialPrefix):
		return s.unlessLocked(name, func() error { return remove.All(path) })

	default:
		// The lock keeps a new fetch of the image from finishing while the old copy is half
		// removed.
		id := ID(name)
		return s.unlessLocked(partialName(id), func() error { return s.removeImageIfUnused(id, gracePeriod) })
	}
}

// unlessLocked runs action under the lock of an entry. If a fetch holds that lock, it does nothing.
func (s Store) unlessLocked(entryName string, action func() error) error {
	lock := s.lockFor(entryName)
	acquired, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !acquired {
		return nil
	}
	defer func() { _ = lock.Close() }()
	return action()
}

func (s Store) removeImageIfUnused(id ID, gracePeriod time.Duration) error {
	usersDir := filepath.Join(s.ImageDir(id), usersName)
	s.forgetGoneUsers(usersDir)

	// Without its directory of users, the image is already half removed.
	if info, err := os.Stat(usersDir); err == nil {
		// The directory's time is when the image last gained or lost a user.
		if time.Since(info.ModTime()) < gracePeriod {
			return nil
		}
		if err := os.Remove(usersDir); err != nil {
			return nil //nolint:nilerr // the directory is not empty, so the image has users
		}
	}
	return remove.All(s.ImageDir(id))
}

// forgetGoneUsers removes the files of the containers that no longer exist. It ignores errors,
// since a file that stays only keeps the image for longer.
func (s Store) forgetGoneUsers(usersDir string) {
	users, _ := os.ReadDir(usersDir)
	for _, user := range users {
		if !s.ContainerExists(user.Name()) {
			_ = os.Remove(filepath.Join(usersDir, user.Name()))
		}
	}
}
