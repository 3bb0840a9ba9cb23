package terraform

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// runSandboxed runs a script as an engine would be run, and returns what it printed.
func runSandboxed(t *testing.T, hidden []string, script string) string {
	t.Helper()
	parts.Need(t, "bwrap")
	sandbox, err := newSandbox(t.Context(), hidden)
	require.NoError(t, err)
	work := t.TempDir()
	args := append(sandbox.options("/bin/sh", work, work, nil), "/bin/sh", "-c", script)
	said, err := exec.CommandContext(t.Context(), sandbox.program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return strings.TrimSpace(string(said))
}

func TestAHiddenDirectoryStaysHiddenWhateverLinksLeadToIt(t *testing.T) {
	for name, c := range map[string]struct{ shown, hidden string }{
		"there is no link":          {shown: "public", hidden: "public/home"},
		"the hidden one is a link":  {shown: "public", hidden: "to-home"},
		"it is named below a link":  {shown: "public", hidden: "to-public/home"},
		"the shown one is the link": {shown: "to-public", hidden: "public/home"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.MkdirAll(filepath.Join(dir, "public/home"), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "public/home/key"), nil, 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "public/certificate"), nil, 0o600))
			require.NoError(t, os.Symlink("public", filepath.Join(dir, "to-public")))
			require.NoError(t, os.Symlink("public/home", filepath.Join(dir, "to-home")))
			t.Setenv("SSL_CERT_DIR", filepath.Join(dir, c.shown))

			seen := runSandboxed(t, []string{filepath.Join(dir, c.hidden)}, "find "+dir+" -type f")
			if want := filepath.Join(dir, c.shown, "certificate"); seen != want {
				t.Errorf("the sandbox shows:\n%s\nand not only %s", seen, want)
			}
		})
	}
}

func TestAHiddenDirectoryThatIsNotShownNeedsNoCover(t *testing.T) {
	shown := t.TempDir()
	t.Setenv("SSL_CERT_DIR", shown)
	linked := filepath.Join(shown, "home")
	require.NoError(t, os.Symlink(t.TempDir(), linked))
	hidden := []string{linked, filepath.Join(shown, "missing")}
	if said := runSandboxed(t, hidden, "test -e "+linked+" || echo unseen"); said != "unseen" {
		t.Errorf("it said %q", said)
	}
}

// A write that went to the sandbox's own root would succeed, and be gone when the job ends.
func TestAWriteThatIsMeantForTheHostFailsInASandbox(t *testing.T) {
	script := `for dir in ./made /tmp/made /etc/made /srv/made; do mkdir -p $dir 2>/dev/null && echo $dir; done; true`
	if made := runSandboxed(t, nil, script); made != "./made\n/tmp/made" {
		t.Errorf("it could make:\n%s", made)
	}
}
