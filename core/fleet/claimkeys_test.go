package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClaimsThatMakeNoSenseAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"claims: {per-user: 0}":                    "not a whole number from 1",
		"claims: {max-tme: 1h}":                    `did you mean "max-time"?`,
		"claims: {}, run: serve, on-exit: replace": "claims cannot be beside on-exit: replace",
		"volumes: {/home: {scope: claim}}":         "needs the key claims",
	} {
		_, err := parse("pools: {dev: {" + keys + "}}")
		assert.ErrorContains(t, err, want, keys)
	}
}
