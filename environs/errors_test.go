package environs_test

import (
	"testing"

	"github.com/croftworks/croft/environs"
)

func TestAnErrorWithoutACauseStillHasAMessage(t *testing.T) {
	for want, err := range map[string]error{
		"the cloud refused: capacity": &environs.Error{Kind: environs.Capacity},
		"no answer from zones a, b":   &environs.Unlisted{Zones: []string{"a", "b"}},
	} {
		if got := err.Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
