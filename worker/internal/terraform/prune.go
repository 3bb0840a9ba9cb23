package terraform

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/croftworks/croft/core/template"
)

// unusedLifetime is how long the caches keep a provider or an engine that no job has used. It is
// far longer than any job runs, so nothing is removed from under a job.
const unusedLifetime = 30 * 24 * time.Hour

// markUsed records a use in the modification time of a file.
func markUsed(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // At worst the file is pruned early, and fetched again.
}

// isUnused reports whether a file's last markUsed is more than unusedLifetime ago.
func isUnused(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > unusedLifetime
}

// prune removes the downloaded engines that are unused. An executor that may not download keeps
// them all, since it could not get one back.
func (e *Engines) prune(logf Logf) {
	if e.Downloader == nil {
		return
	}
	for _, name := range template.EngineNames() {
		dir := filepath.Join(e.DownloadDir, string(name))
		entries, _ := os.ReadDir(dir) // The directory is missing until the first download.
		for _, entry := range entries {
			// A download that was cut short leaves VERSION.zip beside the versions' directories.
			engine := template.Engine{Name: name, Version: strings.TrimSuffix(entry.Name(), ".zip")}
			isEngine := engine.Validate() == nil
			path := filepath.Join(dir, entry.Name())
			if !isEngine || !isUnused(path) {
				continue
			}
			if err := os.RemoveAll(path); err != nil {
				logf("cannot prune %s: %v", engine, err)
			}
		}
	}
}

// prune removes the providers that are unused. It covers the caches of all scopes, since a scope
// may never have another job.
func (c ProviderCache) prune(logf Logf) {
	for _, cache := range c.withScopes() {
		for _, entry := range listCacheEntries(string(cache)) {
			if !isUnused(cache.manifestPath(entry)) {
				continue
			}
			if err := cache.remove(entry); err != nil {
				logf("cannot prune the provider %s: %v", entry, err)
			}
		}
	}
}
