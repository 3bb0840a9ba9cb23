package programs_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/worker/internal/programs"
)

const original = "/usr/bin/croft"

// beginTrial installs a program whose content is its checksum, and puts it on trial.
func beginTrial(t *testing.T, dir programs.Dir, checksum string, timeout time.Duration) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(dir.Path(checksum)), 0o700))
	require.NoError(t, os.WriteFile(dir.Path(checksum), []byte(checksum), 0o700))
	require.NoError(t, dir.BeginTrial(checksum, timeout))
}

func assertRunsProgramA(t *testing.T, dir programs.Dir, wantTrialTimeout time.Duration) {
	t.Helper()
	program, trialTimeout := dir.ProgramToRun(original)
	content, err := os.ReadFile(program)
	require.NoError(t, err)
	assert.Equal(t, "a", string(content))
	assert.Equal(t, wantTrialTimeout, trialTimeout)
}

func TestAnAcceptedTrialCannotBeRejected(t *testing.T) {
	dir := programs.Dir(t.TempDir())
	beginTrial(t, dir, "a", time.Minute)
	assertRunsProgramA(t, dir, time.Minute)
	assert.True(t, dir.IsUnacceptedUpgrade(dir.Path("a")))
	assert.False(t, dir.IsUnacceptedUpgrade(original))

	require.NoError(t, dir.AcceptTrial())

	assert.False(t, dir.RejectTrial("too late"))
	assert.Empty(t, dir.TrialFailure())
	assert.False(t, dir.IsUnacceptedUpgrade(dir.Path("a")))
	assertRunsProgramA(t, dir, 0)
}

func TestARejectedTrialCannotBeAccepted(t *testing.T) {
	dir := programs.Dir(t.TempDir())
	beginTrial(t, dir, "a", time.Minute)
	require.NoError(t, dir.AcceptTrial())
	beginTrial(t, dir, "b", time.Minute)

	assert.True(t, dir.RejectTrial("it crashed"))

	assert.ErrorContains(t, dir.AcceptTrial(), "joined too late")
	assert.True(t, dir.IsUnacceptedUpgrade(dir.Path("b")))
	assertRunsProgramA(t, dir, 0)
	assert.Equal(t, "it crashed", dir.TrialFailure())

	dir.ClearTrialFailure()
	assert.Empty(t, dir.TrialFailure())

	dir.Prune()
	assert.NoFileExists(t, dir.Path("b"))
	assertRunsProgramA(t, dir, 0)
}

func TestATrialLastsAtLeastASecond(t *testing.T) {
	dir := programs.Dir(t.TempDir())
	beginTrial(t, dir, "a", 0)
	assertRunsProgramA(t, dir, time.Second)
}

func TestWithoutUpgradesTheOriginalRuns(t *testing.T) {
	dir := programs.Dir(t.TempDir())
	beginTrial(t, dir, "a", time.Minute)
	require.NoError(t, dir.Forget())

	program, trialTimeout := dir.ProgramToRun(original)

	assert.Equal(t, original, program)
	assert.Zero(t, trialTimeout)
}

func TestTheFilesAreThoseThatEarlierSupervisorsRead(t *testing.T) {
	dir := programs.Dir(t.TempDir())
	file := func(name string) string { return filepath.Join(string(dir), "programs", name) }
	beginTrial(t, dir, "a", time.Minute)
	require.NoError(t, dir.AcceptTrial())
	beginTrial(t, dir, "b", 90*time.Second)
	require.NoError(t, os.WriteFile(file("failure"), []byte("why"), 0o600))

	for name, want := range map[string]string{"current": "a", "trial": "b", "b/croft": "b", "patience": "1m30s"} {
		content, err := os.ReadFile(file(name))
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
	assert.Equal(t, "why", dir.TrialFailure())
}
