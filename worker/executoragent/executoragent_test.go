package executoragent

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/worker/executor"
)

func TestAPlaceOutlastsRestartsButNotACopy(t *testing.T) {
	place := func(hostname, dir string) string {
		id, err := placeID(hostname, dir)
		require.NoError(t, err)
		return id
	}
	dir := t.TempDir()
	original := place("alpha", dir)
	assert.Len(t, original, 12)
	assert.Equal(t, original, place("alpha", dir))
	assert.NotEqual(t, original, place("beta", dir), "the same path on another host")

	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	assert.NotEqual(t, original, place("alpha", copied), "a copy on the same host")

	require.NoError(t, os.Remove(dir+"/"+placeFile))
	assert.NotEqual(t, original, place("alpha", dir), "a directory that was emptied")
}

func TestSettingsThatCannotWorkAreRefusedBeforeTheWorkerStarts(t *testing.T) {
	_, err := Start(Config{Dir: t.TempDir(), Settings: executor.Settings{Concurrency: -1}, Log: io.Discard})
	assert.Error(t, err)
}
