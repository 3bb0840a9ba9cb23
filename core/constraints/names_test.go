package constraints_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
)

func TestParseNamesKeepsTheOrderAndDropsRepeats(t *testing.T) {
	names, err := constraints.ParseNames("zone", " b , a,b")
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "a"}, names)
}

func TestAListHasAtMost64DistinctNames(t *testing.T) {
	var names []string
	for i := range 64 {
		names = append(names, fmt.Sprint("zone", i))
	}
	full := strings.Join(names, ",")

	got, err := constraints.ParseNames("zone", full+",zone0")
	require.NoError(t, err)
	assert.Equal(t, names, got)

	_, err = constraints.ParseNames("zone", full+",another")
	assert.EqualError(t, err, "a list has at most 64 names")
}

func TestANameIsShortAndCannotBeAnOption(t *testing.T) {
	for _, name := range []string{"a", "0", "Z.a_b:c/d@e+f-9", strings.Repeat("a", 128)} {
		assert.NoError(t, constraints.ValidateName("zone", name))
	}
	for _, name := range []string{"", "-a", ".a", "a b", "a,b", "a\n", "$(x)", "é", strings.Repeat("a", 129)} {
		want := fmt.Sprintf("%q is not a valid zone; use up to 128 letters, digits and . _ : / @ + -", name)
		assert.EqualError(t, constraints.ValidateName("zone", name), want)
	}
}
