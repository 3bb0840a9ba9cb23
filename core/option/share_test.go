package option_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/option"
)

func TestAShareIsANumberOrAPercentageOfACount(t *testing.T) {
	for _, test := range []struct {
		text, written      string
		count, floor, ceil int
	}{
		{text: "0", written: "0", count: 10, floor: 0, ceil: 0},
		{text: "101", written: "101", count: 10, floor: 101, ceil: 101},
		{text: "1048575", written: "1048575", count: 1, floor: 1048575, ceil: 1048575},
		{text: "0%", written: "0%", count: 10, floor: 0, ceil: 0},
		{text: "1%", written: "1%", count: 1, floor: 0, ceil: 1},
		{text: "25 %", written: "25%", count: 10, floor: 2, ceil: 3},
		{text: "99%", written: "99%", count: 1, floor: 0, ceil: 1},
		{text: "100%", written: "100%", count: 7, floor: 7, ceil: 7},
	} {
		var share option.Share
		require.NoError(t, share.Set(test.text))
		assert.Equal(t, test.written, share.String())
		assert.Equal(t, test.floor, share.Floor(test.count), test.text)
		assert.Equal(t, test.ceil, share.Ceil(test.count), test.text)
	}
}

func TestABadShareIsRefused(t *testing.T) {
	for _, text := range []string{"", "%", "-1", "1.5", "101%", "1048576", "many"} {
		var share option.Share
		assert.ErrorContains(t, share.Set(text), "neither a whole number nor a percentage from 0% to 100%", text)
	}
}
