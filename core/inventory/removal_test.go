package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
)

func TestARemovalWaitsOnlyWhileTheControllerRuns(t *testing.T) {
	reviewed := &inventory.Review{Waited: 7 * time.Minute, At: at(20)}
	for name, test := range map[string]struct {
		review *inventory.Review
		awake  time.Time
		want   time.Duration
	}{
		"it ran all the time":             {awake: at(0), want: 50 * time.Minute},
		"it started later":                {awake: at(55), want: 5 * time.Minute},
		"it ran since the last review":    {review: reviewed, awake: at(0), want: 47 * time.Minute},
		"it started since the last one":   {review: reviewed, awake: at(55), want: 12 * time.Minute},
		"it woke after the time was read": {review: reviewed, awake: at(61), want: 7 * time.Minute},
	} {
		removal := inventory.Removal{Since: at(10), Review: test.review}
		assert.Equal(t, test.want, removal.Waited(test.awake, at(60)), name)
	}
}
