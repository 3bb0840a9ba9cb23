package terraform

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/testfiles"
)

const noScope = ""

func newTestCache(t *testing.T) ProviderCache {
	return ProviderCache(filepath.Join(t.TempDir(), "providers"))
}

func entryOf(provider string) cacheEntry {
	return cacheEntry("example.com/a/" + provider + "/1.0.0/linux_amd64")
}

// initNeeding plays the init of a job that needs one provider, and reports whether that was cached.
func initNeeding(t *testing.T, cache ProviderCache, scope, provider string) (wasCached bool) {
	t.Helper()
	w := newTestWorkspace(t)
	w.Run.Providers = cache
	w.Order.CacheScope = scope
	entry := string(entryOf(provider))

	err := w.InitWithProviderCache(t.Context(), t.Logf, func() error {
		inOwnCache := w.workPath(providersDir, entry)
		_, err := os.Stat(inOwnCache)
		wasCached = err == nil
		if !wasCached {
			testfiles.WriteExecutable(t, filepath.Join(inOwnCache, "program"), "")
		}
		return makeLink(inOwnCache, w.rootModulePath(engineDataDir, "providers", entry))
	})
	require.NoError(t, err)
	return wasCached
}

func TestProvidersThatNoJobUsesArePruned(t *testing.T) {
	cache := newTestCache(t)
	initNeeding(t, cache, noScope, "used")
	initNeeding(t, cache, noScope, "unused")
	initNeeding(t, cache, "a model that is gone", "unused")
	for _, scoped := range cache.withScopes() {
		for _, entry := range listCacheEntries(string(scoped)) {
			makeUnused(t, scoped.manifestPath(entry))
		}
	}

	initNeeding(t, cache, noScope, "used")

	var left []cacheEntry
	for _, scoped := range cache.withScopes() {
		left = append(left, listCacheEntries(string(scoped))...)
	}
	assert.Equal(t, []cacheEntry{entryOf("used")}, left)
}

func TestAProviderThatAnOperatorsJobCachedReachesOnlyItsScope(t *testing.T) {
	cache := newTestCache(t)
	initNeeding(t, cache, "one", "aws")

	assert.True(t, initNeeding(t, cache, "one", "aws"))
	assert.False(t, initNeeding(t, cache, "another", "aws"))
	assert.False(t, initNeeding(t, cache, noScope, "aws"))
}

func TestADamagedProviderIsFetchedAndCachedAgain(t *testing.T) {
	cache := newTestCache(t)
	initNeeding(t, cache, noScope, "aws")
	testfiles.WriteExecutable(t, filepath.Join(cache.entryPath(entryOf("aws")), "program"), "damaged")

	assert.False(t, initNeeding(t, cache, noScope, "aws"))
	assert.True(t, initNeeding(t, cache, noScope, "aws"))
}

func TestAnInitWaitsAMinuteForTheCacheAndThenOnlyReadsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := newTestCache(t)
		initNeeding(t, cache, noScope, "old")
		unlock, err := lockFile(t.Context(), string(cache)+".lock")
		require.NoError(t, err)
		defer unlock()

		began := time.Now()
		assert.True(t, initNeeding(t, cache, noScope, "old"))
		assert.Equal(t, time.Minute, time.Since(began).Truncate(time.Second))

		initNeeding(t, cache, noScope, "new")
		assert.Equal(t, []cacheEntry{entryOf("old")}, listCacheEntries(string(cache)))
	})
}

func TestALockFileThatNamesAProviderMustListItsHash(t *testing.T) {
	for content, want := range map[string]bool{
		``: true,
		`provider "example.com/a/awscc" { hashes = ["h1:other"] }`: true,
		`provider "example.com/a/aws" { hashes = ["h1:cached"] }`:  true,
		`provider "example.com/a/aws" { hashes = ["h1:other"] }`:   false,
	} {
		assert.Equal(t, want, lockFileAccepts([]byte(content), entryOf("aws"), "h1:cached"), content)
	}
}
