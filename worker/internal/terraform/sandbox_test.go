package terraform

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/testfiles"
)

// runSandboxed runs a script as an engine would be run, and returns what it printed.
func runSandboxed(t *testing.T, hiddenDirs []string, script string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("this test needs bubblewrap")
	}
	parts.Need(t, "bwrap")
	sandbox, err := newSandbox(t.Context(), hiddenDirs)
	require.NoError(t, err)

	dir := t.TempDir()
	options := sandbox.options(sandboxAccess{program: "/bin/sh", writableDir: dir, startDir: dir})
	command := exec.CommandContext(t.Context(), sandbox.bwrapPath, append(options, "/bin/sh", "-c", script)...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
	return strings.TrimSpace(string(output))
}

func TestAHiddenDirectoryStaysHiddenWhateverLinksLeadToIt(t *testing.T) {
	tests := []struct{ name, shown, hidden string }{
		{name: "there is no link", shown: "public", hidden: "public/home"},
		{name: "the hidden directory is a link", shown: "public", hidden: "to-home"},
		{name: "the hidden directory is below a link", shown: "public", hidden: "to-public/home"},
		{name: "the shown directory is a link", shown: "to-public", hidden: "public/home"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			testfiles.Write(t, filepath.Join(dir, "public/home/key"), "")
			testfiles.Write(t, filepath.Join(dir, "public/certificate"), "")
			require.NoError(t, os.Symlink("public", filepath.Join(dir, "to-public")))
			require.NoError(t, os.Symlink("public/home", filepath.Join(dir, "to-home")))
			t.Setenv("SSL_CERT_DIR", filepath.Join(dir, test.shown))

			seen := runSandboxed(t, []string{filepath.Join(dir, test.hidden)}, "find "+dir+" -type f")

			assert.Equal(t, filepath.Join(dir, test.shown, "certificate"), seen)
		})
	}
}

func TestAHiddenDirectoryThatIsNotShownNeedsNoCover(t *testing.T) {
	shown := t.TempDir()
	t.Setenv("SSL_CERT_DIR", shown)
	linked := filepath.Join(shown, "home")
	require.NoError(t, os.Symlink(t.TempDir(), linked))
	hiddenDirs := []string{linked, filepath.Join(shown, "missing")}

	assert.Equal(t, "unseen", runSandboxed(t, hiddenDirs, "test -e "+linked+" || echo unseen"))
}

// A write that went to the sandbox's own root would succeed, and be gone when the job ends.
func TestAWriteThatIsMeantForTheHostFailsInASandbox(t *testing.T) {
	script := `for dir in ./made /tmp/made /etc/made /srv/made; do mkdir -p $dir 2>/dev/null && echo $dir; done; true`
	assert.Equal(t, "./made\n/tmp/made", runSandboxed(t, nil, script))
}

func TestASandboxShowsTheMirrorsThatTheEnginesConfigNames(t *testing.T) {
	mirror := t.TempDir()
	config := filepath.Join(t.TempDir(), "config.tfrc")
	testfiles.Write(t, config, fmt.Sprintf("filesystem_mirror { path = %q }\n# path = %q\npath = %q\n",
		mirror, t.TempDir(), filepath.Join(mirror, "missing")))
	t.Setenv("TF_CLI_CONFIG_FILE", config)
	t.Setenv("SSL_CERT_FILE", "")
	t.Setenv("SSL_CERT_DIR", ".")

	assert.Equal(t, []string{config, mirror}, configuredPaths())
}
