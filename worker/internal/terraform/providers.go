package terraform

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"
)

const (
	// cacheLockTimeout is how long an init waits for the init of another job, which may be fetching
	// the same providers. After that time it fetches its own.
	cacheLockTimeout = time.Minute

	// cacheLockNoticeDelay is how long an init waits before its log says why.
	cacheLockNoticeDelay = 3 * time.Second
)

// InitWithProviderCache calls runInit, which must run the step Init, with the cached providers in
// place. Afterwards it caches the providers that the init has fetched.
//
// Only the job that holds the cache's lock changes the cache. A job that cannot get the lock in
// time still uses the cache's intact entries.
func (w *Workspace) InitWithProviderCache(ctx context.Context, logf Logf, runInit func() error) error {
	unlock, err := w.lockProviderCache(ctx, logf)
	if err != nil {
		return err
	}
	holdsLock := unlock != nil
	if holdsLock {
		defer unlock()
	}

	cache := w.sharedProviderCache()
	if err := w.linkCachedProviders(cache, holdsLock, logf); err != nil {
		return errors.Annotate(err, "cannot use the provider cache")
	}
	if err := runInit(); err != nil {
		return err
	}
	w.markProvidersUsed(cache)

	if holdsLock {
		w.cacheFetchedProviders(cache, logf)
		w.Run.Providers.prune(logf)
	}
	return nil
}

// lockProviderCache takes the one lock that covers the cache and all its scopes. If it has waited
// for cacheLockTimeout, it gives up without an error, and unlock is nil.
func (w *Workspace) lockProviderCache(ctx context.Context, logf Logf) (unlock func(), err error) {
	waiting, cancel := context.WithTimeout(ctx, cacheLockTimeout)
	defer cancel()
	notice := time.AfterFunc(cacheLockNoticeDelay, func() {
		logf("waiting for the init of another job, for at most %v", cacheLockTimeout)
	})
	defer notice.Stop()

	unlock, err = lockFile(waiting, string(w.Run.Providers)+".lock")
	timedOut := waiting.Err() != nil && ctx.Err() == nil
	if err != nil && timedOut {
		return nil, nil
	}
	return unlock, err
}

// sharedProviderCache returns the cache that the job reads and adds to. A template can bring a
// provider of its own under any name, so a job that has an operator's code is kept to the cache of
// its scope.
func (w *Workspace) sharedProviderCache() ProviderCache {
	if w.Order.CacheScope == "" {
		return w.Run.Providers
	}
	return w.Run.Providers.forScope(w.Order.CacheScope)
}

// linkCachedProviders fills the job's own cache with links to the shared entries that the job may
// use. With holdsLock, it also removes the shared entries that are damaged.
func (w *Workspace) linkCachedProviders(cache ProviderCache, holdsLock bool, logf Logf) error {
	if err := os.Mkdir(w.workPath(providersDir), 0o700); err != nil {
		return err
	}
	// A module need not have a lock file.
	lockFileContent, _ := w.readUntrustedFile(w.rootModulePath(dependencyLockFile), maxSmallFile)

	for _, entry := range listCacheEntries(string(cache)) {
		manifest, intact := cache.verify(entry)
		switch {
		case !intact && holdsLock:
			logf("the cached provider %s is damaged, and is dropped", entry)
			if err := cache.remove(entry); err != nil {
				return err
			}
		case intact && lockFileAccepts(lockFileContent, entry, manifest.ContentHash):
			if err := makeLink(cache.entryPath(entry), w.workPath(providersDir, string(entry))); err != nil {
				return err
			}
		}
	}
	return nil
}

// lockFileAccepts reports whether a module's lock file lets an engine use a cached provider: the
// file must either not name the provider, or list its hash. A lock file that was made on another
// platform lacks the hash, and can only vouch for a fresh download.
func lockFileAccepts(lockFileContent []byte, entry cacheEntry, contentHash string) bool {
	namesProvider := bytes.Contains(lockFileContent, []byte(`"`+entry.providerAddress()+`"`))
	return !namesProvider || bytes.Contains(lockFileContent, []byte(contentHash))
}

// makeLink makes a symbolic link at path, and the directories above it.
func makeLink(target, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// markProvidersUsed keeps the cached providers that init has installed from being pruned.
func (w *Workspace) markProvidersUsed(cache ProviderCache) {
	for _, entry := range listCacheEntries(string(cache)) {
		installed := w.rootModulePath(engineDataDir, "providers", string(entry))
		if _, err := os.Lstat(installed); err == nil {
			markUsed(cache.manifestPath(entry))
		}
	}
}

// cacheFetchedProviders copies to the shared cache what init has added to the job's own. A failure
// only costs a later job a download, so it does not fail this job.
func (w *Workspace) cacheFetchedProviders(cache ProviderCache, logf Logf) {
	for _, entry := range listCacheEntries(w.workPath(providersDir)) {
		if err := cache.addFromJob(w.workPath(), entry); err != nil {
			logf("cannot cache the provider %s: %v", entry, err)
		}
	}
}
