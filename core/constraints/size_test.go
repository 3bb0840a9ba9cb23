package constraints_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
)

func TestSizesAreBinaryAndRoundUpToAMebibyte(t *testing.T) {
	mebibytesByTyped := map[string]constraints.Size{
		"1M":      1,
		"0.0001m": 1,
		"1.1M":    2,
		"512MB":   512,
		"1.5g":    1536,
		"4G":      4096,
		"4 G":     4096,
		"4Gi":     4096,
		"4GB":     4096,
		"4GiB":    4096,
		"1T":      1 << 20,
		"1024T":   1 << 30,
	}
	for typed, want := range mebibytesByTyped {
		got, err := constraints.ParseSize(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
	}
}

func TestParseSizeNamesWhatIsWrong(t *testing.T) {
	errorsByTyped := map[string]string{
		"":                             `"" is not a size such as 512M, 4G or 1.5T`,
		"-1G":                          "is not a size",
		".5G":                          "is not a size",
		"4K":                           "is not a size",
		"4GG":                          "is not a size",
		"4":                            `size "4" needs a unit, as in 4M or 4G`,
		"0G":                           `size "0G" is not between 1M and 1024T`,
		"1073741825M":                  "is not between 1M and 1024T",
		strings.Repeat("9", 400) + "M": "is not between 1M and 1024T",
	}
	for typed, want := range errorsByTyped {
		got, err := constraints.ParseSize(typed)
		assert.ErrorContains(t, err, want, typed)
		assert.Zero(t, got, typed)
	}
}

func TestASizeIsWrittenInTheLargestUnitThatDividesIt(t *testing.T) {
	textsBySize := map[constraints.Size]string{
		1:         "1M",
		1023:      "1023M",
		1024:      "1G",
		1025:      "1025M",
		12 << 10:  "12G",
		1 << 20:   "1T",
		1<<20 + 1: "1048577M",
		3 << 19:   "1536G",
		12 << 20:  "12T",
	}
	for size, want := range textsBySize {
		assert.Equal(t, want, size.String())
	}
}

func TestBytesConvertsFromMebibytes(t *testing.T) {
	assert.Equal(t, int64(3*1024*1024), (3 * constraints.MiB).Bytes())
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"512M", "4GiB", "1.5g", "0.0001m", "1024T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		size, err := constraints.ParseSize(typed)
		if err != nil {
			return
		}
		assert.Positive(t, size.Bytes())

		again, err := constraints.ParseSize(size.String())
		require.NoError(t, err)
		assert.Equal(t, size, again)
	})
}
