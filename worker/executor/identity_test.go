package executor

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/job"
)

// A countingIssuer numbers the tokens that it gives out.
type countingIssuer struct {
	Backend
	isAway atomic.Bool
	issued atomic.Int64
}

func (c *countingIssuer) IdentityToken(context.Context, job.Pass) (string, error) {
	if c.isAway.Load() {
		return "", job.ErrAway
	}
	return strconv.FormatInt(c.issued.Add(1), 10), nil
}

func TestAJobsTokenIsRenewedThroughAnInterruptAndAControllersAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := &countingIssuer{}
		runner := newJobRunner(&sharedResources{config: Config{Backend: issuer}}, &job.Order{Identity: true})
		runner.workspace.Dir = t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(runner.workspace.Dir, "work"), 0o700))
		tokenAfter := func(wait time.Duration) string {
			time.Sleep(wait)
			synctest.Wait()
			token, err := os.ReadFile(filepath.Join(runner.workspace.Dir, "work", "identity", "token"))
			require.NoError(t, err)
			return string(token)
		}
		require.NoError(t, runner.fetchIdentity(t.Context()))
		stop := runner.renewIdentity()

		runner.stop(job.Interrupt, errCanceled)
		assert.Equal(t, "2", tokenAfter(identity.RenewalInterval))

		issuer.isAway.Store(true)
		assert.Equal(t, "2", tokenAfter(2*identity.RenewalInterval))
		issuer.isAway.Store(false)
		assert.Equal(t, "3", tokenAfter(time.Minute))

		stop()
		assert.Equal(t, "3", tokenAfter(identity.Lifetime))
	})
}
