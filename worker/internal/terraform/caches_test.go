package terraform

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func makeUnused(t *testing.T, path string) {
	longAgo := time.Now().Add(-unusedLifetime - time.Hour)
	require.NoError(t, os.Chtimes(path, longAgo, longAgo))
}

func providerEntry(name string) string { return "example.com/a/" + name + "/1.0.0/linux_amd64" }

// initWith plays the init of a job that needs one provider, and reports whether the cache had it.
func initWith(t *testing.T, cache ProviderCache, scope, name string) (cached bool) {
	order := &job.Order{CacheScope: scope, Source: template.Source{Workdir: "."}}
	w := &Workspace{Host: Host{Providers: cache}, Dir: t.TempDir(), Order: order}
	require.NoError(t, os.MkdirAll(w.root(), 0o700))
	require.NoError(t, w.WithProviders(t.Context(), t.Logf, func() error {
		own := w.path(providersDir, providerEntry(name))
		_, err := os.Stat(own)
		cached = err == nil
		if !cached {
			require.NoError(t, os.MkdirAll(own, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(own, "program"), nil, 0o700))
		}
		return link(own, w.root(dataDir, "providers", providerEntry(name)))
	}))
	return cached
}

func TestProvidersThatNoJobUsesArePruned(t *testing.T) {
	cache := ProviderCache(filepath.Join(t.TempDir(), "providers"))
	initWith(t, cache, "", "used")
	initWith(t, cache, "", "unused")
	initWith(t, cache, "a model that is gone", "unused")
	for _, each := range cache.withScopes() {
		for _, entry := range entries(string(each)) {
			makeUnused(t, each.path(entry)+sealExtension)
		}
	}
	initWith(t, cache, "", "used")

	var left []string
	for _, each := range cache.withScopes() {
		left = append(left, entries(string(each))...)
	}
	if diff := cmp.Diff([]string{providerEntry("used")}, left); diff != "" {
		t.Error(diff)
	}
}

func TestAProviderThatAnOperatorsJobCachedReachesOnlyItsScope(t *testing.T) {
	cache := ProviderCache(filepath.Join(t.TempDir(), "providers"))
	initWith(t, cache, "one", "aws")
	got := []bool{initWith(t, cache, "one", "aws"), initWith(t, cache, "another", "aws"), initWith(t, cache, "", "aws")}
	if diff := cmp.Diff([]bool{true, false, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEnginesThatNoJobUsesArePrunedIfTheyCanBeDownloadedAgain(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	used := template.Engine{Name: template.Tofu, Version: "1.9.0"}
	unused := template.Engine{Name: template.Terraform, Version: "1.8.0"}
	for downloader, want := range map[*Downloader]int{{}: 1, nil: 2} {
		engines := &Engines{Dir: t.TempDir(), Downloader: downloader}
		for _, engine := range []template.Engine{used, unused} {
			path := engines.downloaded(engine).Path
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, nil, 0o700))
			makeUnused(t, filepath.Dir(path))
		}
		_, err := engines.Get(t.Context(), used, t.Logf)
		require.NoError(t, err)
		if left := engines.Installed(t.Context()); len(left) != want || left[0].Engine != used {
			t.Errorf("with the downloader %v, these are left: %v", downloader, left)
		}
	}
}

func TestPruningLeavesWhatIsNoEngine(t *testing.T) {
	engines := &Engines{Dir: t.TempDir(), Downloader: &Downloader{}}
	for name, stays := range map[string]bool{"tofu/1.9.0.zip": false, "tofu/1.9.0.lock": true, "tofu/notes": true, "search/1.9.0": true} {
		path := filepath.Join(engines.Dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		makeUnused(t, path)
		engines.prune(t.Logf)
		if _, err := os.Stat(path); (err == nil) != stays {
			t.Errorf("%s should stay: %v; it has the error: %v", name, stays, err)
		}
	}
}
