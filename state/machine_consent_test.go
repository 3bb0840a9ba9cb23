package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
)

func TestAnAnswerCoversOnlyWhatItsQuestionShowed(t *testing.T) {
	plain := Removal{Machine: "0", Instance: "i-0"}
	kept := Removal{Machine: "0", Instance: "i-0", Kept: true}
	endingWork := Removal{Machine: "0", Instance: "i-0", EndsWork: true}
	endingContainer := Removal{Machine: "0", Instance: "i-0", Ends: []instance.ID{"c-1"}}

	for name, test := range map[string]struct {
		shown   Removal
		actual  Removal
		covered bool
	}{
		"the same":                       {shown: plain, actual: plain, covered: true},
		"the instance has gone":          {shown: plain, actual: Removal{Machine: "0"}, covered: true},
		"the instance is now kept":       {shown: plain, actual: kept, covered: true},
		"the work has ended":             {shown: endingWork, actual: plain, covered: true},
		"the container has gone":         {shown: endingContainer, actual: plain, covered: true},
		"the instance was to be kept":    {shown: kept, actual: plain},
		"it has another instance":        {shown: plain, actual: Removal{Machine: "0", Instance: "i-1"}},
		"it has become busy":             {shown: plain, actual: endingWork},
		"it has gained a kept container": {shown: plain, actual: endingContainer},
		"another machine":                {shown: plain, actual: Removal{Machine: "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			shown := &Shown{Removals: []Removal{test.shown}}
			err := shown.check([]Removal{test.actual})
			if test.covered {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, ErrChanged)
			}
		})
	}

	var noQuestion *Shown
	assert.NoError(t, noQuestion.check([]Removal{endingWork}))
}

func TestAnAnswerAboutAPoolDoesNotCoverItsLaterMachines(t *testing.T) {
	pool := inventory.Pool{Name: "web", Count: 5, Created: time.Now(), ReplacementPolicy: inventory.ReplacementOptions.Defaults()}
	check := func(shown int32, remaining int) error {
		return checkPoolHasNotGrown(pool, &shown, remaining, time.Now())
	}
	assert.NoError(t, check(5, 0))
	assert.NoError(t, check(3, 5), "nothing is removed")
	assert.ErrorIs(t, check(4, 4), ErrChanged)
	assert.NoError(t, checkPoolHasNotGrown(pool, nil, 0, time.Now()))
}
