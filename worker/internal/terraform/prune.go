package terraform

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/croftworks/croft/core/template"
)

// unusedLifetime is how long the caches keep a provider or an engine that no job has used. It is far
// longer than any job runs, so nothing is removed from under one.
const unusedLifetime = 30 * 24 * time.Hour

// markUsed records a use in the modification time of a file.
func markUsed(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // At worst it is pruned early, and fetched again.
}

func isUnused(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > unusedLifetime
}

// prune removes the downloaded engines that are unused. An executor that may not download keeps
// them all, since it could not get one back.
func (e *Engines) prune(note func(format string, args ...any)) {
	if e.Downloader == nil {
		return
	}
	for _, name := range template.EngineNames() {
		dir := filepath.Join(e.Dir, string(name))
		entries, _ := os.ReadDir(dir) // None need have been downloaded.
		for _, entry := range entries {
			// A download that was cut short leaves a zip file beside the directories of the versions.
			engine := template.Engine{Name: name, Version: strings.TrimSuffix(entry.Name(), ".zip")}
			path := filepath.Join(dir, entry.Name())
			if engine.Validate() != nil || !isUnused(path) {
				continue
			}
			if err := os.RemoveAll(path); err != nil {
				note("cannot prune %s: %v", engine, err)
			}
		}
	}
}

// prune removes the providers that are unused, also from the caches of scopes that have no more jobs.
func (c ProviderCache) prune(note func(format string, args ...any)) {
	for _, cache := range c.withScopes() {
		for _, entry := range entries(string(cache)) {
			if !isUnused(cache.path(entry) + sealExtension) {
				continue
			}
			if err := cache.drop(entry); err != nil {
				note("cannot prune the provider %s: %v", entry, err)
			}
		}
	}
}

// withScopes returns the cache, and that of each scope which has had one.
func (c ProviderCache) withScopes() []ProviderCache {
	caches := []ProviderCache{c}
	scopes, _ := os.ReadDir(string(c) + scopesSuffix) // There need be none.
	for _, scope := range scopes {
		if scope.IsDir() {
			caches = append(caches, ProviderCache(filepath.Join(string(c)+scopesSuffix, scope.Name())))
		}
	}
	return caches
}
