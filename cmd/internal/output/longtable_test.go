package output

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALongTablePrintsAsATableDoesWithOrWithoutATemporaryFile(t *testing.T) {
	dir := t.TempDir()
	for tempDir, wantFile := range map[string]bool{dir: true, filepath.Join(dir, "missing"): false} {
		t.Setenv("TMPDIR", tempDir)
		short := NewTable("ID", "MESSAGE")
		long := NewLongTable([]string{"ID", "HIDDEN", "MESSAGE"})
		hidden := strings.Repeat("x", spoolMemory/50)
		for i := range 120 {
			short.Row(i, "a\tb\né")
			long.Row([]string{strconv.Itoa(i), hidden, "a\tb\né"})
		}

		var want, got strings.Builder
		short.Print(&want)
		require.NoError(t, long.Print(&got, []int{0, 2}))

		assert.Equal(t, want.String(), got.String())
		assert.Equal(t, wantFile, long.rows.fileSize > 0)
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
		long.Close()
	}
}
