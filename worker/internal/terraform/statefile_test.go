package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/testfiles"
)

func stateJSON(lineage string, serial int) string {
	return fmt.Sprintf(`{"version": 4, "lineage": %q, "serial": %d}`, lineage, serial)
}

func TestTheErroredStateWinsUnlessItIsOlder(t *testing.T) {
	const incomplete = `{"version": 4, "lin`
	regular := stateJSON("regular", 5)
	tests := []struct {
		name           string
		state, errored string

		// erroredAge is how long before the variables file the errored state was written.
		erroredAge  time.Duration
		wantLineage string
	}{
		{name: "there is none", state: regular, wantLineage: "regular"},
		{name: "its serial is lower", state: regular, errored: stateJSON("errored", 4), wantLineage: "regular"},
		{name: "its serial is the same", state: regular, errored: stateJSON("errored", 5), wantLineage: "errored"},
		{name: "its serial is higher", state: regular, errored: stateJSON("errored", 6), wantLineage: "errored"},
		{name: "it is incomplete", state: regular, errored: incomplete, wantLineage: "regular"},
		{name: "the state is incomplete", state: incomplete, errored: stateJSON("errored", 0), wantLineage: "errored"},
		{
			name:        "it came with the template",
			state:       regular,
			errored:     stateJSON("errored", 6),
			erroredAge:  time.Second,
			wantLineage: "regular",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := newTestWorkspace(t)
			prepared := time.Now()
			testfiles.Write(t, w.statePath(), test.state)
			testfiles.Write(t, w.workPath(variablesFile), "{}")
			setModTime(t, w.workPath(variablesFile), prepared)
			if test.errored != "" {
				testfiles.Write(t, w.rootModulePath("errored.tfstate"), test.errored)
				setModTime(t, w.rootModulePath("errored.tfstate"), prepared.Add(-test.erroredAge))
			}

			state, err := w.State()

			require.NoError(t, err)
			assert.Equal(t, test.wantLineage, state.Lineage)
		})
	}
}

func TestAStateThatIsMissingOrCutShortIsIncomplete(t *testing.T) {
	w := newTestWorkspace(t)
	_, err := w.State()
	assert.ErrorIs(t, err, ErrIncompleteState)

	for _, content := range []string{"", `{"version": 4`} {
		testfiles.Write(t, w.statePath(), content)
		_, err = w.State()
		assert.ErrorIs(t, err, ErrIncompleteState)
	}
}

func TestWholeJSONThatIsNoStateIsNotCalledIncomplete(t *testing.T) {
	w := newTestWorkspace(t)
	testfiles.Write(t, w.statePath(), `{"version": 3}`)

	_, err := w.State()

	assert.ErrorContains(t, err, "not a plain state file")
}

func TestAStateIsNotReadThroughALinkThatLeavesTheWorkDirectory(t *testing.T) {
	w := newTestWorkspace(t)
	outside := filepath.Join(t.TempDir(), "state")
	testfiles.Write(t, outside, stateJSON("of another job", 1))
	require.NoError(t, os.Symlink(outside, w.statePath()))

	_, err := w.State()

	assert.ErrorContains(t, err, "escapes")
}

func TestANamedWorkspaceHasItsOwnStateFile(t *testing.T) {
	w := newTestWorkspace(t)
	w.Order.Workspace = "prod"
	testfiles.Write(t, filepath.Join(w.Dir, "work/terraform.tfstate"), stateJSON("default", 1))
	assert.Zero(t, w.StateModTime())

	path := filepath.Join(w.Dir, "work/workspaces/prod/terraform.tfstate")
	written := time.Unix(1_000_000, 0)
	testfiles.Write(t, path, stateJSON("prod", 1))
	setModTime(t, path, written)

	state, err := w.State()
	require.NoError(t, err)
	assert.Equal(t, "prod", state.Lineage)
	assert.WithinDuration(t, written, w.StateModTime(), 0)
}
