package option_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/option"
)

func TestAnIntTakesBothEndsOfItsRange(t *testing.T) {
	for typed, want := range map[string]string{"1": "1", "20": "20", " 7 ": "7"} {
		value := option.Int{Of: new(int), Least: 1, Most: 20}
		require.NoError(t, value.Set(typed))
		assert.Equal(t, want, value.String())
	}
}

func TestAnIntThatIsRefusedLeavesItsFieldAlone(t *testing.T) {
	for _, typed := range []string{"0", "21", "-1", "", "1.5", "many"} {
		field := 5
		err := option.Int{Of: &field, Least: 1, Most: 20}.Set(typed)
		require.ErrorContains(t, err, "is not a whole number from 1 to 20", typed)
		assert.Equal(t, 5, field)
	}
}
