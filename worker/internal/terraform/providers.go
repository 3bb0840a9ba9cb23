package terraform

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/juju/errors"
	"golang.org/x/mod/sumdb/dirhash"
)

// ProviderCache is the directory that keeps providers for all jobs. No engine
// writes it: one would trust an entry that is half written, and write over one
// that another job is running. Each job has a cache of its own, with links to the
// entries here, and what its init adds is copied here afterwards.
type ProviderCache string

const (
	// entryPattern is HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
	entryPattern  = "*/*/*/*/*"
	sealExtension = ".seal"

	// scopesSuffix names the directory, beside a cache, that has the caches of its scopes.
	scopesSuffix = "-scoped"

	// cachePatience is how long an init waits for another, which may be fetching
	// the same providers. After that it fetches its own.
	cachePatience = time.Minute
)

// A seal says what an entry was when it was whole.
type seal struct {
	// Files sums up their names, sizes, modes and times. Reading them too would
	// cost every job a second for a large provider.
	Files string `json:"files"`

	// Hash is that of their content, as a lock file has it.
	Hash string `json:"hash"`
}

// WithProviders runs an init with the providers that are cached, and then caches
// those that it has fetched. It tells note of entries that it had to drop.
func (w *Workspace) WithProviders(ctx context.Context, note func(format string, args ...any), init func() error) error {
	cache := w.providerCache()
	patient, cancel := context.WithTimeout(ctx, cachePatience)
	defer cancel()
	slow := time.AfterFunc(3*time.Second, func() { note("waiting for the init of another job, for at most %v", cachePatience) })
	unlock, err := lock(patient, string(w.Providers)+".lock")
	slow.Stop()
	alone := err == nil
	if alone {
		defer unlock()
	} else if ctx.Err() != nil || patient.Err() == nil {
		return err
	}

	if err := w.linkProviders(cache, alone, note); err != nil {
		return errors.Annotate(err, "cannot use the provider cache")
	}
	if err := init(); err != nil {
		return err
	}
	for _, entry := range entries(string(cache)) {
		if _, err := os.Lstat(w.root(dataDir, "providers", entry)); err == nil {
			markUsed(cache.path(entry) + sealExtension)
		}
	}
	if !alone {
		return nil
	}
	for _, entry := range entries(w.path(providersDir)) {
		if err := cache.add(w.path(), entry); err != nil {
			note("cannot cache the provider %s: %v", entry, err)
		}
	}
	w.Providers.prune(note)
	return nil
}

// providerCache returns the cache that the job reads and adds to. A template can bring a provider of
// its own under any name, so a job that has an operator's code is kept to the cache of its scope.
func (w *Workspace) providerCache() ProviderCache {
	if w.Order.CacheScope == "" {
		return w.Providers
	}
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(w.Order.CacheScope)))
	return ProviderCache(filepath.Join(string(w.Providers)+scopesSuffix, name))
}

// linkProviders fills the job's own cache with links to the entries that it may use. If it is alone,
// it also drops those that are damaged.
func (w *Workspace) linkProviders(cache ProviderCache, alone bool, note func(format string, args ...any)) error {
	own := w.path(providersDir)
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	pinned, _ := w.read(w.root(lockFile), 1<<20) // a module need not have one
	for _, entry := range entries(string(cache)) {
		switch s, whole := cache.check(entry); {
		case !whole && alone:
			note("the cached provider %s is damaged, and is dropped", entry)
			if err := cache.drop(entry); err != nil {
				return err
			}
		case whole && accepts(pinned, entry, s.Hash):
			if err := link(cache.path(entry), filepath.Join(own, entry)); err != nil {
				return err
			}
		}
	}
	return nil
}

// entries lists those of a cache that are directories, and not links to another.
func entries(cache string) (found []string) {
	matches, _ := fs.Glob(os.DirFS(cache), entryPattern)
	for _, entry := range matches {
		if info, err := os.Lstat(filepath.Join(cache, entry)); err == nil && info.IsDir() {
			found = append(found, entry)
		}
	}
	return found
}

// accepts reports whether a lock file lets an engine use an entry. One that was
// made on another platform can only vouch for a fresh download.
func accepts(lockFile []byte, entry, hash string) bool {
	provider := path.Dir(path.Dir(entry))
	return !bytes.Contains(lockFile, []byte(`"`+provider+`"`)) || bytes.Contains(lockFile, []byte(hash))
}

func link(target, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.Symlink(target, name)
}

func (c ProviderCache) path(entry string) string { return filepath.Join(string(c), entry) }

func (c ProviderCache) check(entry string) (s seal, whole bool) {
	data, _ := os.ReadFile(c.path(entry) + sealExtension)
	if json.Unmarshal(data, &s) != nil {
		return s, false
	}
	files, err := sumUp(c.path(entry))
	return s, err == nil && files == s.Files
}

// drop removes an entry. Its seal goes first, so that no job uses what a crash leaves of it.
func (c ProviderCache) drop(entry string) error {
	if err := os.RemoveAll(c.path(entry) + sealExtension); err != nil {
		return err
	}
	return os.RemoveAll(c.path(entry))
}

// add copies an entry from the cache of the job in work, unless it is here.
func (c ProviderCache) add(work, entry string) error {
	if _, err := os.Lstat(c.path(entry)); err == nil {
		return nil
	}
	root, err := os.OpenRoot(work)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files, err := fs.Sub(root.FS(), path.Join(providersDir, entry))
	if err != nil {
		return err
	}
	// Until it has its seal, no job uses the entry, and the next one drops it.
	if err := os.CopyFS(c.path(entry), files); err != nil {
		return err
	}
	var s seal
	if s.Files, err = sumUp(c.path(entry)); err != nil {
		return err
	}
	if s.Hash, err = dirhash.HashDir(c.path(entry), "", dirhash.Hash1); err != nil {
		return err
	}
	data, _ := json.Marshal(s) // strings always encode
	return os.WriteFile(c.path(entry)+sealExtension, data, 0o644)
}

func sumUp(dir string) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return errors.Errorf("%s is not a file", name)
		}
		_, err = fmt.Fprintln(sum, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
