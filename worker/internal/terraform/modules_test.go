package terraform

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func TestAFetchedModuleThatReadsItsWorkspaceIsFound(t *testing.T) {
	const reading = `locals { name = terraform.workspace }`
	for name, c := range map[string]struct{ dir, file, source, want string }{
		"it reads it":              {dir: ".terraform/modules/db", file: "main.tf", source: reading, want: "db"},
		"in a package's directory": {dir: ".terraform/modules/db/modules/x", file: "main.tofu", source: reading, want: "db"},
		"only in a comment":        {dir: ".terraform/modules/db", file: "main.tf", source: "# terraform.workspace"},
		"only in its manual":       {dir: ".terraform/modules/db", file: "README.md", source: reading},
		"it is the template's own": {dir: "db", file: "main.tf", source: reading},
	} {
		w := &Workspace{Dir: t.TempDir(), Order: &job.Order{Source: template.Source{Workdir: "."}}}
		require.NoError(t, os.MkdirAll(w.root(modulesDir), 0o700))
		require.NoError(t, os.MkdirAll(w.root(c.dir), 0o700))
		require.NoError(t, os.WriteFile(w.root(c.dir, c.file), []byte(c.source), 0o600))
		manifest := fmt.Appendf(nil, `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "db", "Dir": %q}]}`, c.dir)
		require.NoError(t, os.WriteFile(w.root(modulesDir, "modules.json"), manifest, 0o600))
		if got := w.FetchedWorkspaceReader(); got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}
