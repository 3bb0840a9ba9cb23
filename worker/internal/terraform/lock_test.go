package terraform

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALockExcludesOthersUntilItIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "new", "lock")
		assert.False(t, isLocked(path))

		unlock, err := lockFile(t.Context(), path)
		require.NoError(t, err)
		assert.True(t, isLocked(path))

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = lockFile(impatient, path)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		time.AfterFunc(time.Second, unlock)
		unlockAgain, err := lockFile(t.Context(), path)
		require.NoError(t, err)
		unlockAgain()
		assert.False(t, isLocked(path))
	})
}
