package provisioner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/environs"
)

// throttle has the cloud refuse a call that began after the last slowdown.
func throttle(p *pacer) {
	p.noteOutcome(p.slowdowns, failureOf(environs.Throttled), testNow)
}

func TestCallsAreNotSpacedUntilTheCloudThrottles(t *testing.T) {
	var p pacer
	p.noteCall(testNow)
	p.noteOutcome(0, failureOf(environs.Capacity), testNow)
	assert.True(t, p.allows(testNow))

	throttle(&p)
	first := testNow.Add(20 * time.Millisecond)
	assert.False(t, p.allows(first.Add(-1)))
	assert.True(t, p.allows(first))

	p.noteCall(first)
	assert.Equal(t, first.Add(20*time.Millisecond), p.next)
}

func TestTheGapDoublesWithEachRefusalInARowUpToTenSeconds(t *testing.T) {
	var p pacer
	for _, milliseconds := range []time.Duration{20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10_000, 10_000} {
		throttle(&p)
		assert.Equal(t, milliseconds*time.Millisecond, p.gap)
	}
}

func TestCallsThatAreRefusedTogetherSlowDownOnce(t *testing.T) {
	var p pacer
	for range 3 {
		p.noteOutcome(0, failureOf(environs.Throttled), testNow)
	}
	assert.Equal(t, 20*time.Millisecond, p.gap)
}

func TestALoneRefusalDoesNotWidenTheGap(t *testing.T) {
	p := pacer{gap: 2 * time.Second, lastWasRefused: true}
	p.noteOutcome(0, nil, testNow)
	throttle(&p)
	assert.Equal(t, time.Second, p.gap)
}

func TestTheGapHalvesWithEachCallThatGetsThroughAndThenVanishes(t *testing.T) {
	p := pacer{gap: 4 * time.Millisecond}
	p.noteCall(testNow)
	for _, gap := range []time.Duration{2 * time.Millisecond, time.Millisecond, 0} {
		p.noteOutcome(0, nil, testNow)
		assert.Equal(t, testNow.Add(gap), p.next)
	}

	p.noteOutcome(0, nil, testNow.Add(time.Second))
	assert.Equal(t, testNow, p.next, "a success never holds the next call back")
}
