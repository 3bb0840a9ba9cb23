package scripts

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABriefJobIsNoticedInTheFirstTenSeconds(t *testing.T) {
	for jobBegins, wantSeen := range map[time.Duration]bool{9 * time.Second: true, 11 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			dir := Dir(t.TempDir())
			require.NoError(t, dir.MakeDirs())
			var watch busyWatch
			watch.start(dir)
			time.Sleep(jobBegins)
			assert.False(t, watch.sawBusyFile())

			require.NoError(t, os.WriteFile(dir.busyFile(), nil, 0o600))
			time.Sleep(20 * time.Millisecond)
			require.NoError(t, os.Remove(dir.busyFile()))

			assert.Equal(t, wantSeen, watch.sawBusyFile())
		})
	}
}
