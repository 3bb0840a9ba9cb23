package subids

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheFirstRangeThatIsLargeEnoughIsTaken(t *testing.T) {
	owners := []string{"1000", "dev"}
	for table, want := range map[string]int{
		"":                   0,
		"dev:100000:65536\n": 100000,
		"1000:100000:65536":  100000,
		"other:100000:65536\ndev:165536:65536\r\n": 165536,
		"dev:100000:1000\ndev:200000:65535\n":      200000,
		"developer:100000:65536\n":                 0,
		"dev:many:65536\ndev:100000\n# dev":        0,
	} {
		assert.Equal(t, want, firstID(table, owners), table)
	}
}
