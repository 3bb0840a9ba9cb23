package binaries

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionsAreOrderedByTheirNumbers(t *testing.T) {
	for _, test := range []struct{ lower, higher string }{
		{lower: "0.9.0", higher: "0.10.0"},
		{lower: "1.0.0-rc1", higher: "1.0.0"},
		{lower: "1..a", higher: "1..b"},
	} {
		assert.Negative(t, compareVersions(test.lower, test.higher), test)
		assert.Positive(t, compareVersions(test.higher, test.lower), test)
		assert.Zero(t, compareVersions(test.lower, test.lower), test)
	}
}
