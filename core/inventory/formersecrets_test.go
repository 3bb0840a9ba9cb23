package inventory_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
)

func neverHeld(string) bool { return false }

func TestOnlyTheLatestFormerSecretsAreKeptUnlessTheyAreHeld(t *testing.T) {
	isFirst := func(value string) bool { return value == "0" }
	var former inventory.FormerSecrets
	for i := range 300 {
		former = former.WithRetired([]string{strconv.Itoa(i)}, at(i), isFirst)
	}

	// The held secret stays, and so do the newest and the 200 before it.
	all := former.Since(time.Time{}, nil)
	require.Len(t, all, 202)
	assert.Equal(t, []string{"0", "99", "100"}, all[:3])
	assert.Equal(t, "299", all[201])
}

func TestEarlierFormerSecretsAreKeptUpToAMebibyte(t *testing.T) {
	former := inventory.FormerSecrets{{Value: "a"}, {Value: "b"}, {Value: strings.Repeat("x", 1<<20-1)}}

	kept := former.WithRetired([]string{"new"}, at(1), neverHeld)
	require.Equal(t, 3, len(kept))
	assert.Equal(t, "b", kept[0].Value)
}

func TestFormerSecretsAreGivenFromATimeOnAndWithoutPlainValues(t *testing.T) {
	former := inventory.FormerSecrets{}.
		WithRetired([]string{"early", "renewed"}, at(1), neverHeld).
		WithRetired([]string{"late", "renewed", "region", "late"}, at(2), neverHeld)

	assert.Equal(t, []string{"early", "late", "region", "renewed"}, former.Since(at(1), nil))
	assert.Equal(t, []string{"late", "renewed"}, former.Since(at(2), []string{"region"}))
}
