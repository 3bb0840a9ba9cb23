package home

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
)

// newHome returns a home that does not exist yet.
func newHome(t *testing.T) Home {
	return Home(filepath.Join(t.TempDir(), "home"))
}

func exampleLogin(secret string) api.Login {
	return api.Login{Addresses: []string{"127.0.0.1:1"}, CAFingerprint: "ca", Secret: secret}
}

func TestFirstVariableThatIsSetNamesTheHome(t *testing.T) {
	t.Chdir("/")
	tests := []struct {
		croftHome, dataHome string
		want                Home
	}{
		{croftHome: "/own", dataHome: "/data", want: "/own"},
		{croftHome: "relative", want: "/relative"},
		{dataHome: "/data", want: "/data/croft"},
		{want: "/user/.local/share/croft"},
	}
	for _, test := range tests {
		t.Setenv("CROFT_HOME", test.croftHome)
		t.Setenv("XDG_DATA_HOME", test.dataHome)
		t.Setenv("HOME", "/user")

		found, err := Find()

		require.NoError(t, err)
		assert.Equal(t, test.want, found)
	}

	t.Setenv("HOME", "")
	_, err := Find()
	assert.EqualError(t, err, "cannot find a home directory; set CROFT_HOME")
}

func TestReadingANewHomeFindsNothingAndMakesNothing(t *testing.T) {
	home := newHome(t)

	assert.Empty(t, home.Model())
	assert.Empty(t, home.FallbackReason())
	assert.Empty(t, home.LocalInstances())
	assert.False(t, home.HasController())
	assert.False(t, home.ControllerRuns())
	assert.False(t, home.HasRemoteLogin())
	_, err := home.AdminLogin()
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorIs(t, home.RemoveRemoteLogin(), fs.ErrNotExist)

	assert.NoDirExists(t, string(home))
}

func TestLoginsAreSeparateAndPrivate(t *testing.T) {
	home := newHome(t)
	require.NoError(t, home.SaveAdminLogin(exampleLogin("admin")))
	require.NoError(t, home.SaveRemoteLogin(exampleLogin("ada")))

	remote, err := home.RemoteLogin()
	require.NoError(t, err)
	assert.Equal(t, exampleLogin("ada"), remote)

	require.NoError(t, home.RemoveRemoteLogin())
	assert.False(t, home.HasRemoteLogin())
	admin, err := home.AdminLogin()
	require.NoError(t, err)
	assert.Equal(t, exampleLogin("admin"), admin)

	for _, path := range []string{string(home), home.path("admin.login")} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
	}
}

func TestDamagedLoginIsNotTakenForAMissingOne(t *testing.T) {
	home := newHome(t)
	require.NoError(t, writeLine(home.path("remote.login"), "nonsense"))

	_, err := home.RemoteLogin()

	assert.ErrorContains(t, err, "cannot read "+home.path("remote.login"))
	assert.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestFlagsAreRememberedAndCanBeForgotten(t *testing.T) {
	home := newHome(t)
	require.NoError(t, home.SaveFlags(Flags{}))
	assert.NoDirExists(t, string(home), "no flags need no file")

	for _, flags := range []Flags{{"executor-kinds": {"plan", "apply"}}, {}} {
		require.NoError(t, home.SaveFlags(flags))
		remembered, err := home.Flags()
		require.NoError(t, err)
		assert.Equal(t, flags, remembered)
	}
}

func TestDamagedFlagsNameTheWayOut(t *testing.T) {
	home := newHome(t)
	require.NoError(t, writeLine(home.path("controller", "flags.json"), "{"))

	_, err := home.Flags()

	assert.ErrorContains(t, err, "delete it, and give the controller's flags again")
}

func TestLocalInstancesAreFoundByTheirRecords(t *testing.T) {
	home := newHome(t)
	require.NoError(t, writeLine(home.path("instances", "model", "a.json"), "{}"))
	require.NoError(t, writeLine(home.path("instances", "model", "a", "inner.json"), "{}"))

	assert.Equal(t, []string{home.path("instances", "model", "a")}, home.LocalInstances())
}

func TestEraseRemovesTheHomeOnlyIfNothingElseIsInIt(t *testing.T) {
	home := newHome(t)
	require.NoError(t, home.SaveAdminLogin(exampleLogin("admin")))
	require.NoError(t, home.SaveModel("ci"))
	require.NoError(t, home.SaveFallbackReason("no runc"))
	require.NoError(t, writeLine(home.path("instances", "model", "a.json"), "{}"))
	require.NoError(t, writeLine(home.path("notes.txt"), "the user's own"))
	assert.Equal(t, "ci", home.Model())
	assert.Equal(t, "no runc", home.FallbackReason())

	require.NoError(t, home.Erase())
	left, err := fs.Glob(os.DirFS(string(home)), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"notes.txt"}, left)

	require.NoError(t, os.Remove(home.path("notes.txt")))
	require.NoError(t, home.Erase())
	assert.NoDirExists(t, string(home))
}
