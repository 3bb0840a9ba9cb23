package transfer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/cmd/internal/transfer"
)

var copier = transfer.Copier{From: transfer.Local{}, To: transfer.Local{}}

func TestACopyWritesThroughNoLinkThatAnEarlierOneHasMade(t *testing.T) {
	source, destination, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	entry := filepath.Join(source, "entry")
	require.NoError(t, os.Symlink(elsewhere, entry))
	require.NoError(t, copier.Copy(source+"/.", destination))

	require.NoError(t, os.Remove(entry))
	require.NoError(t, os.Mkdir(entry, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(entry, "file"), nil, 0o600))
	require.NoError(t, copier.Copy(source+"/.", destination))

	assert.FileExists(t, filepath.Join(destination, "entry", "file"))
	assert.NoFileExists(t, filepath.Join(elsewhere, "file"))
}

func TestACopyOfAMissingFileLeavesItsDestination(t *testing.T) {
	destination := filepath.Join(t.TempDir(), "kept")
	require.NoError(t, os.WriteFile(destination, []byte("work"), 0o600))

	require.ErrorContains(t, copier.Copy(destination+"-missing", destination), "cannot read")

	content, err := os.ReadFile(destination)
	require.NoError(t, err)
	assert.Equal(t, "work", string(content))
}
