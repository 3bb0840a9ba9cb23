package provisioner

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/property"
)

func listChecked(e *entry)  { e.listChecked = true }
func changingZone(e *entry) { e.changingZone = true }
func contested(e *entry)    { e.idContested = true }
func idChecked(e *entry)    { e.idChecked = true }
func idReused(e *entry)     { e.idReused = true }
func kept(e *entry)         { e.Removal.Keep = true }
func waking(e *entry)       { e.Instance.BootWanted = true }

func heldFor(d time.Duration) change {
	return func(e *entry) { e.notBefore = testNow.Add(d) }
}

// A decideCase is a machine, and the step that it needs. Wait is how long a stepWait lasts.
type decideCase struct {
	given *entry
	want  step
	wait  time.Duration
}

// checkDecisions allows three retries, ten seconds apart.
func checkDecisions(t *testing.T, c circumstances, cases map[string]decideCase) {
	c.retry = NewRetryStrategy(10*time.Second, 3)
	c.now = testNow
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			next, until := decide(test.given, c)
			assert.Equal(t, test.want, next)
			if test.want == stepWait {
				assert.Equal(t, test.wait, until.Sub(testNow))
			}
		})
	}
}

func TestOnlyAnAliveMachineWithoutAnInstanceIsStarted(t *testing.T) {
	checkDecisions(t, circumstances{}, map[string]decideCase{
		"new":                {given: newEntry(), want: stepStart},
		"running":            {given: newEntry(having("i-1")), want: stepNone},
		"dying":              {given: newEntry(dying), want: stepNone},
		"given up":           {given: newEntry(instanceIs(instance.Failed)), want: stepNone},
		"deprived of its id": {given: newEntry(instanceIs(instance.Missing)), want: stepNone},
		"to be booted":       {given: newEntry(having("i-1"), waking), want: stepSwitchPower},
	})
}

func TestAFailedStartIsRetriedAfterTheDelayUntilTheRetriesAreSpent(t *testing.T) {
	checkDecisions(t, circumstances{}, map[string]decideCase{
		"within the delay": {given: newEntry(failedTries(1, time.Second)), want: stepWait, wait: 9 * time.Second},
		"after the delay":  {given: newEntry(failedTries(1, 10*time.Second)), want: stepStart},
		"the last retry":   {given: newEntry(failedTries(3, time.Hour)), want: stepStart},
		"no retry is left": {given: newEntry(failedTries(4, 0)), want: stepGiveUp},
		"held for longer":  {given: newEntry(failedTries(1, 0), heldFor(time.Minute)), want: stepWait, wait: time.Minute},
	})
}

func TestAListComesBeforeASecondInstanceIsRisked(t *testing.T) {
	checkDecisions(t, circumstances{}, map[string]decideCase{
		"of unknown outcome":     {given: newEntry(attempted), want: stepList},
		"lacked by a list":       {given: newEntry(attempted, listChecked), want: stepStart},
		"its agent has joined":   {given: newEntry(attempted, listChecked, joined), want: stepNone},
		"given another's id":     {given: newEntry(attempted, listChecked, contested), want: stepGiveUp},
		"cut off a delay ago":    {given: newEntry(attempted, inherited, calledAgo(10*time.Second)), want: stepList},
		"cut off within a delay": {given: newEntry(attempted, inherited, calledAgo(time.Second)), want: stepWait, wait: 9 * time.Second},
	})
}

func TestACloudThatHonoursTokensNeedsNoListBeforeARepeat(t *testing.T) {
	checkDecisions(t, circumstances{honoursTokens: true}, map[string]decideCase{
		"of unknown outcome":     {given: newEntry(attempted), want: stepStart},
		"cut off just now":       {given: newEntry(attempted, inherited), want: stepStart},
		"its token is spent":     {given: newEntry(attempted, spent), want: stepList},
		"moving to another zone": {given: newEntry(attempted, changingZone), want: stepList},
		"given another's id":     {given: newEntry(attempted, contested), want: stepList},
	})
}

func TestAListComesBeforeADestroyThatCouldMissOrHitAnother(t *testing.T) {
	running := having("i-1")

	checkDecisions(t, circumstances{}, map[string]decideCase{
		"never attempted":          {given: newEntry(dead), want: stepRelease},
		"of unknown outcome":       {given: newEntry(attempted, dead), want: stepList},
		"lacked by a list":         {given: newEntry(attempted, dead, listChecked), want: stepRelease},
		"unknown, but forced":      {given: newEntry(attempted, dead, forced), want: stepRelease},
		"dead without word":        {given: newEntry(running, dead, waking), want: stepList},
		"to be replaced":           {given: newEntry(running, replaced), want: stepList},
		"its id is checked":        {given: newEntry(running, dead, idChecked), want: stepRelease},
		"its id is another's":      {given: newEntry(running, dead, idReused), want: stepRelease},
		"with the token in its id": {given: newEntry(having("croft-token"), dead), want: stepRelease},
		"its instance is kept":     {given: newEntry(running, dead, kept), want: stepRelease},
		"after a failed destroy":   {given: newEntry(running, dead, heldFor(time.Second)), want: stepWait, wait: time.Second},
		"after the back-off":       {given: newEntry(running, dead, idChecked, heldFor(0)), want: stepRelease},
	})
	checkDecisions(t, circumstances{listsFail: true}, map[string]decideCase{
		"no list is to be had": {given: newEntry(running, dead), want: stepRelease},
	})
}

func TestNoDecisionLeaksOrLosesAnInstance(t *testing.T) {
	changes := []change{
		attempted, having("i-1"), dying, dead, replaced, forced, kept, waking, joined, spent, inherited,
		listChecked, changingZone, contested, idChecked, heldFor(time.Second), calledAgo(time.Hour),
		failedTries(1, 0), failedTries(2, time.Hour), failedTries(9, time.Hour), instanceIs(instance.Failed),
	}
	property.Check(t, 10_000, func(random *rand.Rand) {
		e := newEntry()
		for range random.IntN(6) {
			property.Pick(random, changes...)(e)
		}
		c := circumstances{
			retry:         NewRetryStrategy(10*time.Second, 3),
			honoursTokens: property.Bool(random),
			listsFail:     property.Bool(random),
			now:           testNow,
		}

		switch next, until := decide(e, c); next {
		case stepStart:
			require.Equal(t, machine.Alive, e.Life)
			require.Empty(t, e.Instance.ID)
			knownToHaveNone := e.Attempt.Token == "" || (e.listChecked && !e.agentJoined)
			require.True(t, knownToHaveNone || e.canRepeatAttempt(c.honoursTokens), "%+v may get two instances", e)
		case stepRelease:
			require.True(t, e.Life == machine.Dead || e.Removal.Replace, "%+v still wants its instance", e)
		case stepWait:
			require.True(t, until.After(testNow))
			c.now = until
			afterwards, _ := decide(e, c)
			require.NotEqual(t, stepWait, afterwards, "%+v waits for ever", e)
		default:
		}
	})
}
