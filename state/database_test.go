package state_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/baseline"
	"github.com/croftworks/croft/testing/parts"
)

func TestPostgresIsInstalled(t *testing.T) {
	parts.Need(t, "postgres")
}

func TestARefusedLoginGivesOnlyTheServersReason(t *testing.T) {
	if postgres == nil {
		t.Skip("SQLite has no login")
	}
	existingURL, _, _ := strings.Cut(string(newLocation(t).URL), "?")
	missingURL := existingURL + "x"

	_, err := state.Location{URL: state.PostgresURL(missingURL)}.Used(t.Context())

	assert.EqualError(t, err, `PostgreSQL refuses: database "`+path.Base(missingURL)+`" does not exist`)
}

func TestAnyTextCanBeLookedUp(t *testing.T) {
	st, _ := openState(t, newConfig(t))

	_, err := st.FindModel(t.Context(), "a\x00\xff'b")

	assert.ErrorIs(t, err, errors.NotFound)
}

func TestAValueThatTheDatabaseCanNeverTakeIsRefusedAsInvalid(t *testing.T) {
	if postgres == nil {
		t.Skip("SQLite indexes a value of any length")
	}
	f := newStackFixture(t, template.Module{})
	f.executor.Place = incompressibleText(10_000)
	f.queue(job.Plan)

	_, err := f.st.ClaimJob(t.Context(), f.executor, rand.Text())

	assert.ErrorIs(t, err, errors.NotValid)
}

func TestSecretsStayPutOnDisk(t *testing.T) {
	cfg := newConfig(t)
	st, m := openState(t, cfg)
	setLabCredential(t, st, model.Secrets{"KEY": "hunter2-hunter2"})
	require.NoError(t, st.SetToken(t.Context(), "admin", access.Admin, "the-admins-secret"))
	addMachines(t, m, 1)
	joinSecret := beginAttempt(t, m, "0").Agent.JoinSecret
	credential := strings.Repeat("agent", 6)
	require.NoError(t, m.Join(t.Context(), "0", joinSecret, credential))

	stored := fmt.Sprint(dumpDatabase(t, cfg.Location))
	for _, secret := range []string{"hunter2", "the-admins-secret", joinSecret, credential} {
		assert.NotContains(t, stored, secret)
	}

	cfg.Key = bytes.Repeat([]byte{1}, state.KeySize)
	_, err := state.Open(t.Context(), cfg)
	assert.ErrorIs(t, err, state.ErrWrongKey)
}

func TestColumnsKeepTheirJSON(t *testing.T) {
	baseline.Check(t, "columns", state.StoredJSONFacts())
}
