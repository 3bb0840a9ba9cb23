package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapGrowsToItsTargetWithinLimits(t *testing.T) {
	const mebibyte = 1 << 20
	for name, test := range map[string]struct {
		heap, stacks int64
		want         int
	}{
		"an empty heap may triple":              {want: 200},
		"half the target may double":            {heap: 75*mebibyte - 1, want: 100},
		"a heap over the target grows a little": {heap: 400 * mebibyte, want: 20},
		"stacks make collections rarer":         {heap: 200*mebibyte - 1, stacks: 200 * mebibyte, want: 70},
	} {
		assert.Equal(t, test.want, gcPercent(test.heap, test.stacks), name)
	}
}
