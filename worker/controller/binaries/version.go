package binaries

import (
	"cmp"

	"github.com/hashicorp/go-version"
)

// compareVersions orders versions as semantic versions or, if either is none, as strings.
func compareVersions(a, b string) int {
	parsedA, errA := version.NewVersion(a)
	parsedB, errB := version.NewVersion(b)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return parsedA.Compare(parsedB)
}
