package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogFileIsEmptiedOnceItIsOverItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), logFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	require.NoError(t, file.Truncate(maxLogSize))

	sizeAfter := func(line string) int64 {
		_, err := boundedLog{file: file}.Write([]byte(line))
		require.NoError(t, err)
		info, err := file.Stat()
		require.NoError(t, err)
		return info.Size()
	}
	assert.EqualValues(t, maxLogSize+4, sizeAfter("one\n"))
	assert.EqualValues(t, 4, sizeAfter("two\n"))
}
