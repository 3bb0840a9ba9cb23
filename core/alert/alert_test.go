package alert_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/alert"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/status"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

// tell marks all that is due as told, and returns the events.
func tell(facts *alert.Facts, now time.Time) []alert.Event {
	assessment := facts.Assess(now)
	if facts.Sent == nil {
		facts.Sent = map[alert.Subject]time.Time{}
	}
	for _, subject := range assessment.Passed {
		delete(facts.Sent, subject)
	}
	var events []alert.Event
	for _, due := range assessment.Due {
		facts.Sent[due.Subject] = now
		events = append(events, due.Event)
	}
	return events
}

func TestAConditionIsToldOnceWhileItHolds(t *testing.T) {
	facts := alert.Facts{
		Summary: status.Summary{DriftedStacks: []string{"net"}},
		Plans: []job.Job{
			{ID: 1, Review: job.Review{Status: job.AwaitingApproval}},
			{ID: 2, Review: job.Review{Status: job.Ready}},
		},
	}
	assert.Equal(t, []alert.Event{alert.Drift, alert.Approval}, tell(&facts, noon))
	assert.Empty(t, tell(&facts, noon))

	facts.Summary.DriftedStacks = nil
	assert.Empty(t, tell(&facts, noon))
	facts.Summary.DriftedStacks = []string{"net"}
	assert.Equal(t, []alert.Event{alert.Drift}, tell(&facts, noon))
}

func TestAPoolThatKeepsFailingIsToldOfOnceAnHour(t *testing.T) {
	facts := alert.Facts{Pools: map[string]status.Pool{}}
	told := 0
	for minute := range 90 {
		now := noon.Add(time.Duration(minute) * time.Minute)
		for _, poolStatus := range []status.PoolStatus{status.PoolFailed, status.PoolScaling} {
			facts.Pools["ci"] = status.Pool{Status: poolStatus}
			told += len(tell(&facts, now))
		}
	}
	assert.Equal(t, 2, told)
}

func TestAClaimIsToldOfBeforeEachOfItsEnds(t *testing.T) {
	facts := alert.Facts{
		Summary: status.Summary{Pools: []inventory.Pool{{Name: "dev"}}},
		Claims:  []inventory.Claim{{ID: "c", Pool: "dev", Machine: "0", Began: noon, Length: 2 * time.Minute}},
	}
	require.Equal(t, noon.Add(90*time.Second), facts.Assess(noon.Add(time.Minute)).Again)
	assert.Empty(t, tell(&facts, noon.Add(89*time.Second)))
	assert.Equal(t, []alert.Event{alert.ClaimEnding}, tell(&facts, noon.Add(90*time.Second)))

	facts.Claims[0].Length = 24 * time.Hour
	assert.Empty(t, tell(&facts, noon.Add(22*time.Hour)))
	assert.Equal(t, []alert.Event{alert.ClaimEnding}, tell(&facts, noon.Add(23*time.Hour)))
}
