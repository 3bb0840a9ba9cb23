package terraform

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/juju/errors"
	"golang.org/x/mod/sumdb/dirhash"
)

// ProviderCache is a directory that keeps providers for many jobs.
//
// No engine writes to it: an engine would trust an entry that is half written, and would write over
// a provider that another job is running. So each job has a cache of its own, with links to the
// entries here, and what the job's init adds to that is copied here afterwards.
type ProviderCache string

// A cacheEntry is the relative path of one provider's directory in a cache. It has the form
// HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
type cacheEntry string

const (
	cacheEntryPattern = "*/*/*/*/*"

	// manifestExtension is that of the file, beside an entry's directory, with its entryManifest.
	manifestExtension = ".seal"

	// scopesSuffix names the directory, beside a cache, that has the caches of its scopes.
	scopesSuffix = "-scoped"
)

// An entryManifest describes an entry as it was when it was added. It is written last, so an entry
// without one is incomplete. The file's modification time records the entry's last use.
type entryManifest struct {
	// MetadataHash covers the names, sizes, modes and times of the entry's files. It is what shows
	// damage, since reading a large provider would cost every job a second.
	MetadataHash string `json:"files"`

	// ContentHash covers the content of the files, in the form that a lock file has.
	ContentHash string `json:"hash"`
}

// providerAddress returns HOST/NAMESPACE/TYPE, by which a lock file names the provider.
func (e cacheEntry) providerAddress() string {
	return path.Dir(path.Dir(string(e)))
}

// forScope returns the separate cache of the jobs that have a cache scope.
func (c ProviderCache) forScope(scope string) ProviderCache {
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(scope)))
	return ProviderCache(filepath.Join(string(c)+scopesSuffix, name))
}

// withScopes returns this cache, and the cache of each scope that has had one.
func (c ProviderCache) withScopes() []ProviderCache {
	caches := []ProviderCache{c}
	scopesDir := string(c) + scopesSuffix
	scopes, _ := os.ReadDir(scopesDir) // The directory need not exist.
	for _, scope := range scopes {
		if scope.IsDir() {
			caches = append(caches, ProviderCache(filepath.Join(scopesDir, scope.Name())))
		}
	}
	return caches
}

func (c ProviderCache) entryPath(entry cacheEntry) string {
	return filepath.Join(string(c), string(entry))
}

func (c ProviderCache) manifestPath(entry cacheEntry) string {
	return c.entryPath(entry) + manifestExtension
}

// listCacheEntries returns the entries of a shared cache, or of a job's own. It leaves out those
// that are only links.
func listCacheEntries(cacheDir string) []cacheEntry {
	var entries []cacheEntry
	matches, _ := fs.Glob(os.DirFS(cacheDir), cacheEntryPattern) // The pattern is well formed.
	for _, match := range matches {
		info, err := os.Lstat(filepath.Join(cacheDir, match))
		if err == nil && info.IsDir() {
			entries = append(entries, cacheEntry(match))
		}
	}
	return entries
}

// verify returns an entry's manifest, and reports whether the entry's files still match it.
func (c ProviderCache) verify(entry cacheEntry) (_ entryManifest, intact bool) {
	data, err := os.ReadFile(c.manifestPath(entry))
	if err != nil {
		return entryManifest{}, false
	}
	var manifest entryManifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return entryManifest{}, false
	}
	hash, err := hashMetadata(c.entryPath(entry))
	return manifest, err == nil && hash == manifest.MetadataHash
}

// remove deletes an entry. The manifest goes first, so that no job uses what a crash leaves.
func (c ProviderCache) remove(entry cacheEntry) error {
	if err := os.RemoveAll(c.manifestPath(entry)); err != nil {
		return err
	}
	return os.RemoveAll(c.entryPath(entry))
}

// addFromJob copies an entry from the own cache of the job whose work directory is jobWorkDir,
// unless this cache has the entry.
func (c ProviderCache) addFromJob(jobWorkDir string, entry cacheEntry) error {
	if _, err := os.Lstat(c.entryPath(entry)); err == nil {
		return nil
	}

	// An engine wrote the job's cache, so no link in it may lead out of the work directory.
	root, err := os.OpenRoot(jobWorkDir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files, err := fs.Sub(root.FS(), path.Join(providersDir, string(entry)))
	if err != nil {
		return err
	}

	// Until the entry has its manifest no job uses it, and after a crash the next job removes it.
	if err := os.CopyFS(c.entryPath(entry), files); err != nil {
		return err
	}
	return c.writeManifest(entry)
}

func (c ProviderCache) writeManifest(entry cacheEntry) error {
	metadataHash, err := hashMetadata(c.entryPath(entry))
	if err != nil {
		return err
	}
	contentHash, err := dirhash.HashDir(c.entryPath(entry), "", dirhash.Hash1)
	if err != nil {
		return err
	}
	data, err := json.Marshal(entryManifest{MetadataHash: metadataHash, ContentHash: contentHash})
	if err != nil {
		return err
	}
	return os.WriteFile(c.manifestPath(entry), data, 0o644)
}

// hashMetadata hashes the name, size, mode and time of each file below dir. It refuses links and
// other special files.
func hashMetadata(dir string) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return errors.Errorf("%s is not a file", name)
		}
		_, err = fmt.Fprintln(hash, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
		return err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
