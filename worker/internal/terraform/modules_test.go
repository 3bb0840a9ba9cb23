package terraform

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/testing/testfiles"
)

func TestAFetchedModuleThatReadsItsWorkspaceIsFound(t *testing.T) {
	const fetched = ".terraform/modules/db"
	const reading = `locals { name = terraform.workspace }`
	tests := []struct{ name, dir, file, source, want string }{
		{name: "the module reads it", dir: fetched, file: "main.tf", source: reading, want: "db"},
		{name: "in a package's directory", dir: fetched + "/modules/x", file: "main.tofu", source: reading, want: "db"},
		{name: "only in a comment", dir: fetched, file: "main.tf", source: "# terraform.workspace"},
		{name: "only in the module's manual", dir: fetched, file: "README.md", source: reading},
		{name: "the module is the template's own", dir: "db", file: "main.tf", source: reading},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := newTestWorkspace(t)
			testfiles.Write(t, w.rootModulePath(test.dir, test.file), test.source)
			testfiles.Write(t, w.rootModulePath(".terraform/modules/modules.json"),
				fmt.Sprintf(`{"Modules": [{"Key": "", "Dir": "."}, {"Key": "db", "Dir": %q}]}`, test.dir))

			assert.Equal(t, test.want, w.FetchedModuleReadingWorkspace())
		})
	}
}
