package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionMentionsOnlyWhatIsUnusual(t *testing.T) {
	release := buildInfo{Version: "1.2.3", OS: "linux", Arch: "arm64", Commit: "0123456789abcdef", Static: true}
	assert.Equal(t, "croft 1.2.3 linux/arm64, commit 0123456789ab", release.String())

	homeMade := buildInfo{Version: "1.2.3", OS: "linux", Arch: "arm64", Modified: true}
	assert.Equal(t, "croft 1.2.3 linux/arm64, commit unknown with changes, not static", homeMade.String())
}

func TestVersionAndSchemaNeedNoHome(t *testing.T) {
	home := useNewHome(t)

	assert.Contains(t, mustRun(t, "version --format json").stdout, `"version": "`+version+`"`)
	assert.Contains(t, mustRun(t, "schema").stdout, `"$schema"`)
	assert.NoDirExists(t, string(home))
}
