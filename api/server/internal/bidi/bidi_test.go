package bidi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/server/internal/bidi"
)

func TestAClientMayMissThreeHeartbeatsInARow(t *testing.T) {
	var silence bidi.SilenceCounter
	for range 2 {
		for range 3 {
			silence.Tick()
			assert.False(t, silence.TimedOut())
		}
		silence.Tick()
		assert.True(t, silence.TimedOut())
		silence.Reset()
	}
}
