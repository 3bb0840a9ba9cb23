package binaries

import (
	"cmp"

	"github.com/hashicorp/go-version"

	"github.com/croftworks/croft/core/text"
)

// versionMark has the version of this program. It is written so that versionMarkPattern can find it
// among the bytes of a binary, which may be for another platform and so cannot be run.
const versionMark = "croft-version=0.2.0;"

var versionMarkPattern = text.Pattern(`croft-version=([0-9][0-9A-Za-z.+-]{0,63});`)

// Version returns the version of this program: of the client, the controller and the agents alike.
func Version() string {
	return versionMarkPattern().FindStringSubmatch(versionMark)[1]
}

// compareVersions orders versions as semantic versions or, if either is none, as strings.
func compareVersions(a, b string) int {
	parsedA, errA := version.NewVersion(a)
	parsedB, errB := version.NewVersion(b)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return parsedA.Compare(parsedB)
}
