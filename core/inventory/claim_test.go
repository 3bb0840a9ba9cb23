package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

func TestAClaimThatRanOutDuringAnOutageCanStillBeExtended(t *testing.T) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	pool := inventory.Pool{Created: began}
	claim := inventory.Claim{Machine: "0", Began: began, Length: time.Hour}
	assert.Equal(t, began.Add(time.Hour), claim.DueAt(pool, began))

	awake := began.Add(2 * time.Hour)
	assert.Equal(t, awake.Add(5*time.Minute), claim.DueAt(pool, awake))

	claim.Length = option.Never
	assert.Equal(t, pool.ExpiresAt(), claim.DueAt(pool, awake))
}

func TestAClaimsNameIsALabelOfAHostName(t *testing.T) {
	name, err := inventory.ParseClaimName("My-Box")
	require.NoError(t, err)
	assert.Equal(t, "my-box", name)

	for _, typed := range []string{"7", "box-", "a.b", "a b", "a;b"} {
		_, err := inventory.ParseClaimName(typed)
		require.ErrorContains(t, err, "not a valid name", typed)
	}
	assert.Equal(t, "s-1-dev-2", inventory.DefaultClaimName("S_1", "dev", []string{"s-1-dev"}))
}
