// Package baseline holds a later release to what the earlier ones offered. It is not
// offered to other programs.
//
// Each text file here lists facts, one on a line. A fact that is gone is a breaking change.
// A new one must be recorded, with make generate, which never removes a line.
package baseline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/croftworks/croft/testing/parts"
)

// Check compares the present facts with those on record under a name.
func Check(t *testing.T, name string, facts []string) {
	t.Helper()
	path := filepath.Join(parts.Root(), "testing", "baseline", name+".txt")
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	for _, fact := range recorded {
		if !slices.Contains(facts, fact) {
			t.Errorf("a breaking change: this no longer holds: %s", fact)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, facts))))
	if os.Getenv("CROFT_RECORD") != "" {
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, fact := range all {
		if !slices.Contains(recorded, fact) {
			t.Errorf("this is new; if it is to hold for good, record it with make generate: %s", fact)
		}
	}
}
