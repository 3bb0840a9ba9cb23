package doctor

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/diagnosis"
)

func TestLittleFreeSpaceWarnsAndVeryLittleFails(t *testing.T) {
	const mib = 1 << 20
	for free, want := range map[float64]diagnosis.Verdict{
		256*mib - 1:  diagnosis.Failed,
		256 * mib:    diagnosis.Warning,
		2048*mib - 1: diagnosis.Warning,
		2048 * mib:   diagnosis.OK,
	} {
		assert.Equal(t, want, judgeFreeSpace("/home", free).Verdict, "%.0f bytes", free)
	}
	assert.Equal(t, "/home has 1.5 GiB free", judgeFreeSpace("/home", 1536*mib).Message)
}

func TestHomeThatDoesNotExistIsJudgedByItsNearestParent(t *testing.T) {
	dir := t.TempDir()
	home := filepath.Join(dir, "not", "yet")

	assert.Contains(t, CheckDisk(home).Message, home+" has ")
	assert.Equal(t, dir, ScratchDir(home))
}

func TestHomeBelowAFileCannotBeWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o755))
	home := filepath.Join(file, "home")

	finding := CheckDisk(home)

	assert.Equal(t, diagnosis.Failed, finding.Verdict)
	assert.Equal(t, "cannot write in "+file+": not a directory", finding.Message)
	assert.Equal(t, os.TempDir(), ScratchDir(home))
}

func TestAddressThatIsTakenFails(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()

	assert.Equal(t, diagnosis.Failed, CheckAddress(t.Context(), listener.Addr().String()).Verdict)
	assert.Equal(t, diagnosis.OK, CheckAddress(t.Context(), "127.0.0.1:0").Verdict)
}

func TestEitherEngineWillDoAndTofuIsPreferred(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	assert.Equal(t, diagnosis.Warning, CheckEngines().Verdict)

	for _, name := range []string{"terraform", "tofu"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, nil, 0o755))
		assert.Equal(t, passed("engines", path), CheckEngines())
	}
}

func TestBrokenSandboxIsOnlyAWarning(t *testing.T) {
	assert.Equal(t, diagnosis.OK, SandboxFinding(nil).Verdict)

	finding := SandboxFinding(errors.New("no bwrap; install it"))

	assert.Equal(t, diagnosis.Warning, finding.Verdict)
	assert.Equal(t, "an executor on this host would refuse jobs: no bwrap", finding.Message)
	assert.Contains(t, finding.Fix, "install it; or run jobs unconfined")
}
