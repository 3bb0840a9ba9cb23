// Package image fetches container images, and keeps each unpacked once.
//
// An image is a directory named after the digest of its config. It appears whole, by a
// rename. Each container that uses it has a file in its directory of users, and the image
// can go only once that directory has been removed, which the kernel refuses while it has
// any. So using one needs no lock.
package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/remove"
)

// ID names an image in its store.
type ID string

// Store is the images of one host.
type Store struct {
	Dir string

	// Exists reports whether a user of an image still does.
	Exists func(user string) bool

	// Own gives a file the owner that it has in an image.
	Own func(path string, uid, gid int) error
}

const (
	filesName = "files"
	usersName = "users"
	envName   = "env.json"

	// The names of what else is in a store begin so.
	basePrefix    = "base-"
	partialPrefix = "partial-"
	lockPrefix    = "lock-"

	// tagMemory is how long a tag is taken to stay where it was.
	tagMemory = time.Minute
)

// Files returns the root directory of the image in dir.
func Files(dir string) string { return filepath.Join(dir, filesName) }

// Environment returns the variables of the image in dir.
func Environment(dir string) (env []string, err error) {
	data, err := os.ReadFile(filepath.Join(dir, envName))
	if err == nil {
		err = json.Unmarshal(data, &env)
	}
	return env, errors.Annotate(err, "cannot read the image")
}

func (s Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.Dir}, parts...)...)
}

// Acquire returns the image that a base names, and keeps it for as long as user exists.
func (s Store) Acquire(ctx context.Context, base string, logins Logins, user string) (ID, error) {
	from, err := newSource(base, logins)
	if err != nil {
		return "", &environs.Error{Kind: environs.Permanent, Err: err}
	}
	sum := sha256.Sum256([]byte(from.key))
	memo := basePrefix + hex.EncodeToString(sum[:16])
	if id, fresh := s.recall(memo); (fresh || from.fixed) && s.use(id, user) {
		return id, nil
	}

	environs.ReportProgress(ctx, "fetching the image "+base)
	unlock, err := s.lock(ctx, memo)
	if err != nil {
		return "", err
	}
	defer unlock()
	known, fresh := s.recall(memo)
	if fresh && s.use(known, user) {
		return known, nil
	}
	id := known
	found, err := from.open(ctx)
	if err == nil {
		id, err = s.fetch(ctx, found, user)
	} else if environs.Classify(from.classify(ctx, err)).Kind != environs.Permanent && ctx.Err() == nil && s.use(known, user) {
		err = nil // a registry that is away keeps no machine from the image that the host has
	}
	if err != nil {
		return "", from.classify(ctx, err)
	}
	_ = os.Remove(s.path(memo)) // if it stays, the link fails
	return id, errors.Trace(os.Symlink(string(id), s.path(memo)))
}

// recall returns the image that a base had when it was last looked up.
func (s Store) recall(memo string) (id ID, fresh bool) {
	target, _ := os.Readlink(s.path(memo))
	info, err := os.Lstat(s.path(memo))
	return ID(target), err == nil && time.Since(info.ModTime()) < tagMemory
}

// use reports whether the store has an image, which it then keeps for user.
func (s Store) use(id ID, user string) bool {
	return id != "" && os.WriteFile(s.path(string(id), usersName, user), nil, 0o600) == nil
}

// lock takes one of a few locks, which so never need to be removed.
func (s Store) lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, errors.Trace(err)
	}
	lock := s.lockFor(name)
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }, errors.Trace(err)
}

func (s Store) lockFor(name string) *flock.Flock {
	kind, _, _ := strings.Cut(name, "-")
	return flock.New(s.path(lockPrefix + kind + "-" + name[len(name)-2:]))
}

func (s Store) fetch(ctx context.Context, found v1.Image, user string) (ID, error) {
	config, digest, err := verifiedConfig(found)
	if err != nil {
		return "", err
	}
	// Two bases may name one image.
	id := ID(digest.Hex)
	partial := partialPrefix + string(id)
	unlock, err := s.lock(ctx, partial)
	if err != nil {
		return "", err
	}
	defer unlock()
	if s.use(id, user) {
		return id, nil
	}
	defer func() { _ = remove.All(s.path(partial)) }() // or else a collection does
	if err := s.assemble(ctx, s.path(partial), found, config, user); err != nil {
		return "", err
	}
	if err := remove.All(s.path(string(id))); err != nil { // what a collection had begun to remove
		return "", err
	}
	return id, errors.Trace(os.Rename(s.path(partial), s.path(string(id))))
}

func (s Store) assemble(ctx context.Context, dir string, found v1.Image, config *v1.ConfigFile, user string) error {
	env, _ := json.Marshal(config.Config.Env) // strings always encode
	for _, step := range []func() error{
		func() error { return remove.All(dir) },
		func() error { return os.MkdirAll(filepath.Join(dir, usersName), 0o700) },
		func() error { return os.WriteFile(filepath.Join(dir, usersName, user), nil, 0o600) },
		func() error { return os.WriteFile(filepath.Join(dir, envName), env, 0o600) },
		func() error { return unpack(ctx, found, config, Files(dir), s.Own) },
		func() error { return syncAll(dir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Collect removes the images that no container has used for a while, and what pulls that
// were cut short have left.
func (s Store) Collect(grace time.Duration) error {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := entries[i].Name(); {
		case strings.HasPrefix(name, lockPrefix):
		case strings.HasPrefix(name, basePrefix):
			if _, gone := os.Stat(s.path(name)); gone != nil {
				_ = os.Remove(s.path(name)) // it does no harm
			}
		case strings.HasPrefix(name, partialPrefix):
			err = s.unlessBusy(name, func() error { return remove.All(s.path(name)) })
		default:
			err = s.unlessBusy(partialPrefix+name, func() error { return s.collect(name, grace) })
		}
	}
	return errors.Trace(err)
}

func (s Store) unlessBusy(name string, fn func() error) error {
	lock := s.lockFor(name)
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer func() { _ = lock.Close() }()
	return fn()
}

func (s Store) collect(id string, grace time.Duration) error {
	dir := s.path(id, usersName)
	users, _ := os.ReadDir(dir) // without it, the image is already half gone
	for _, user := range users {
		if !s.Exists(user.Name()) {
			_ = os.Remove(filepath.Join(dir, user.Name())) // if it stays, so does the image
		}
	}
	if info, err := os.Stat(dir); err == nil && (time.Since(info.ModTime()) < grace || os.Remove(dir) != nil) {
		return nil //nolint:nilerr // it has users
	}
	return remove.All(s.path(id))
}
