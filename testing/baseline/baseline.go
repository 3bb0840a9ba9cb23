// Package baseline holds a later release to what the earlier ones offered. It is not
// offered to other programs.
//
// Each text file here lists facts, one on a line. A fact that is gone is a breaking change.
// A new one must be recorded, with make generate, which never removes a line.
//
// Begin with [Check], to which a test gives the facts that hold at present.
package baseline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// Check compares the present facts with those in the file NAME.txt. It fails the test for each fact
// that is gone, and for each that is new. If CROFT_RECORD is set, it records the new ones instead.
func Check(t *testing.T, name string, facts []string) {
	t.Helper()
	path := filepath.Join(parts.Root(), "testing", "baseline", name+".txt")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	recorded := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })

	for _, fact := range recorded {
		if !slices.Contains(facts, fact) {
			assert.Fail(t, "a breaking change: this no longer holds: "+fact)
		}
	}

	merged := slices.Concat(recorded, facts)
	slices.Sort(merged)
	merged = slices.Compact(merged)
	if os.Getenv("CROFT_RECORD") != "" {
		text := strings.Join(merged, "\n") + "\n"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		return
	}
	for _, fact := range merged {
		if !slices.Contains(recorded, fact) {
			assert.Fail(t, "this is new; if it is to hold for good, record it with make generate: "+fact)
		}
	}
}
