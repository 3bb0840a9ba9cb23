package terraform

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// newTestWorkspace returns a workspace with an empty root module.
func newTestWorkspace(t *testing.T) *Workspace {
	t.Helper()
	w := &Workspace{Dir: t.TempDir(), Order: &job.Order{Source: template.Source{Workdir: "."}}}
	require.NoError(t, os.MkdirAll(w.rootModulePath(), 0o700))
	return w
}

func setModTime(t *testing.T, path string, modTime time.Time) {
	t.Helper()
	require.NoError(t, os.Chtimes(path, modTime, modTime))
}

// makeUnused dates a file back to just over 30 days ago, so that the caches prune it.
func makeUnused(t *testing.T, path string) {
	t.Helper()
	setModTime(t, path, time.Now().Add(-30*24*time.Hour-time.Minute))
}

func programOf(name template.EngineName, version string) Program {
	return Program{Engine: template.Engine{Name: name, Version: version}}
}
