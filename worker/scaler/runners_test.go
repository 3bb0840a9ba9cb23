package scaler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/ci"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func newSchedule() *schedule {
	return &schedule{underWay: map[ci.RunnerName]bool{}}
}

func TestARegistrationGoesBeforeRemovalsAndBeginsOnce(t *testing.T) {
	var runners []ci.Runner
	for i := range 2 * maxCalls {
		runners = append(runners, ci.Runner{Name: ci.RunnerName(fmt.Sprint(i)), ID: 1, Stage: ci.Ended})
	}
	unregistered := ci.Runner{Name: "new"}
	runners = append(runners, unregistered)
	tasks := newSchedule()

	due, _ := tasks.takeDue(runners, noon)
	assert.Len(t, due, maxCalls)
	assert.Equal(t, unregistered, due[0])

	due, _ = tasks.takeDue(runners, noon)
	assert.Empty(t, due)
}

func TestAStepThatHasFailedWaitsAndHoldsUpNoLaterStep(t *testing.T) {
	runner := ci.Runner{Name: "one", ID: 1, Forge: ci.Forge{Type: ci.GitHub}, Stage: ci.Draining}
	tasks := newSchedule()
	tasks.takeDue([]ci.Runner{runner}, noon)
	tasks.noteEnded(outcome{task: task{runner: runner.Name, step: ci.Retire}}, noon)

	due, next := tasks.takeDue([]ci.Runner{runner}, noon)
	assert.Empty(t, due)
	assert.WithinRange(t, next, noon.Add(time.Millisecond), noon.Add(time.Minute))

	runner.Stage = ci.Ended
	due, _ = tasks.takeDue([]ci.Runner{runner}, noon)
	assert.Len(t, due, 1)
	assert.Empty(t, tasks.retries)
}

func TestAJobThatLeavesTheQueueIsLookedUpOnlyAfterAMoment(t *testing.T) {
	runners := []ci.Runner{{Name: "one", ID: 1, HasHadJob: true}}
	tasks := newSchedule()

	due, next := tasks.takeDue(runners, noon)
	assert.Empty(t, due)
	assert.Equal(t, noon.Add(checkJobDelay), next)

	due, _ = tasks.takeDue(runners, next)
	assert.Equal(t, runners, due)
}
