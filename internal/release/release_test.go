package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheProgramsVersionIsASemanticVersion(t *testing.T) {
	assert.Regexp(t, `^\d+\.\d+\.\d+`, Version())
}

func TestABuildMentionsOnlyWhatIsUnusual(t *testing.T) {
	released := Build{Version: "1.2.3", OS: "linux", Arch: "arm64", Commit: "0123456789abcdef", Static: true}
	assert.Equal(t, "croft 1.2.3 linux/arm64, commit 0123456789ab", released.String())

	homeMade := Build{Version: "1.2.3", OS: "linux", Arch: "arm64", Modified: true}
	assert.Equal(t, "croft 1.2.3 linux/arm64, commit unknown with changes, not static", homeMade.String())
}
