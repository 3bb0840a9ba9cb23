package agentmonitor

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/testing/property"
)

// at returns the time that is so many seconds after the controller's start.
func at(second int) time.Time {
	return time.Date(2030, 1, 1, 0, 0, second, 0, time.UTC)
}

// A change makes the facts differ from those that newFacts begins with.
type change func(*facts)

// newFacts returns the facts of a machine that got its instance at second 100, started at 200, and
// lost its connection at 300. Its agent-start-timeout is 900 s, and its agent-stop-timeout 60 s.
func newFacts(changes ...change) facts {
	f := facts{
		machine: &inventory.Machine{
			ID:       "0",
			Life:     machine.Alive,
			Instance: inventory.Instance{Status: instance.Running, Since: at(100), Listed: true},
			Agent:    inventory.Agent{Status: machine.AgentStarted, Since: at(200), Joined: true},
		},
		config: config.Default(),
		agent:  presence.Status{Left: at(300), Awake: at(0)},
		host:   presence.Status{Awake: at(0)},
	}
	for _, change := range changes {
		change(&f)
	}
	return f
}

func connected(f *facts) { f.agent.Connected = true }
func down(f *facts)      { f.machine.Agent.Status = machine.AgentDown }
func container(f *facts) { f.machine.ID = "0/oci/0" }
func unlisted(f *facts)  { f.machine.Instance.Listed = false }

func neverJoined(f *facts) {
	f.machine.Agent = inventory.Agent{Status: machine.AgentPending}
	f.agent.Left = time.Time{}
}

func settingUp(f *facts) {
	f.machine.Agent.Status = machine.AgentPending
	f.machine.Agent.Message = "running setup"
}

func instanceIs(status instance.Status) change {
	return func(f *facts) { f.machine.Instance.Status = status }
}

func absences(count int) change {
	return func(f *facts) { f.machine.Instance.Absences = count }
}

// restartedAt has the controller start anew, and hear from no agent since.
func restartedAt(second int) change {
	return func(f *facts) {
		f.agent = presence.Status{Awake: at(second), Connected: f.agent.Connected}
		f.host = presence.Status{Awake: at(second)}
	}
}

func removedAt(life machine.Life, second int) change {
	return func(f *facts) {
		f.machine.Life = life
		f.machine.Removal.Since = at(second)
	}
}

func reviewedAt460(next int) change {
	return func(f *facts) { f.machine.Removal.Review = &inventory.Review{At: at(460), Next: at(next)} }
}

// A deadlineCase is some facts, and the second of their next deadline. Zero is no deadline.
type deadlineCase struct {
	given  facts
	second int
}

func checkDeadlines(t *testing.T, kind provision.DeadlineKind, cases map[string]deadlineCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			var want deadline
			if test.second != 0 {
				want = deadline{kind: kind, at: at(test.second)}
			}
			assert.Equal(t, want, test.given.nextDeadline())
		})
	}
}

func TestAnAgentIsDownOnceItHasHadTimeToReturn(t *testing.T) {
	reportedLater := func(f *facts) { f.machine.Agent.Since = at(400) }
	inARush := func(f *facts) { f.agent.Rush = at(290) }
	formerInstance := func(f *facts) { f.machine.Agent.Joined = false }

	checkDeadlines(t, provision.AgentGone, map[string]deadlineCase{
		"it hung up":                      {given: newFacts(), second: 305},
		"it was setting up":               {given: newFacts(settingUp), second: 305},
		"the controller restarted":        {given: newFacts(restartedAt(1000)), second: 1030},
		"it reported elsewhere":           {given: newFacts(reportedLater), second: 405},
		"many are returning":              {given: newFacts(inARush), second: 320},
		"a former instance is connected":  {given: newFacts(connected, formerInstance), second: 305},
		"before its instance is missed":   {given: newFacts(absences(2), reportedLater), second: 405},
		"before its removal is looked at": {given: newFacts(removedAt(machine.Dying, 400)), second: 305},
		"it is connected":                 {given: newFacts(connected)},
		"it is down already":              {given: newFacts(down)},
		"it is dead":                      {given: newFacts(removedAt(machine.Dead, 400))},
	})
}

func TestAnAgentMustReportWithinAgentStartTimeout(t *testing.T) {
	checkDeadlines(t, provision.AgentLate, map[string]deadlineCase{
		"its instance runs":        {given: newFacts(neverJoined), second: 1000},
		"its instance is off":      {given: newFacts(neverJoined, instanceIs(instance.PoweredOff)), second: 1000},
		"the controller restarted": {given: newFacts(neverJoined, restartedAt(500)), second: 1400},
		"it has no instance":       {given: newFacts(neverJoined, instanceIs(instance.Allocating))},
		"its setup takes long":     {given: newFacts(settingUp, connected)},
	})
}

func TestAnInstanceIsMissingOnceTwoSweepsLackItAndNoAgentSpeaksForIt(t *testing.T) {
	checkDeadlines(t, provision.InstanceGone, map[string]deadlineCase{
		"two sweeps":               {given: newFacts(down, absences(2)), second: 305},
		"it was off":               {given: newFacts(down, absences(2), instanceIs(instance.PoweredOff)), second: 305},
		"the controller restarted": {given: newFacts(down, absences(2), restartedAt(1000)), second: 1030},
		"no list ever showed it":   {given: newFacts(down, absences(2), unlisted), second: 1000},
		"no agent ever joined":     {given: newFacts(neverJoined, absences(2), unlisted), second: 1000},
		"one sweep":                {given: newFacts(down, absences(1))},
		"its agent is connected":   {given: newFacts(down, absences(2), connected)},
		"it is missing already":    {given: newFacts(down, absences(2), instanceIs(instance.Missing))},
	})
}

func TestAMachineFailsIfItsAgentLeavesBeforeTheCloudNamesItsInstance(t *testing.T) {
	allocating := instanceIs(instance.Allocating)
	shortTimeout := func(f *facts) { f.config.AgentStartTimeout = time.Second }

	checkDeadlines(t, provision.InstanceUnlisted, map[string]deadlineCase{
		"it left":                  {given: newFacts(down, allocating), second: 1200},
		"the controller restarted": {given: newFacts(down, allocating, restartedAt(1000)), second: 1900},
		"it may still reconnect":   {given: newFacts(down, allocating, shortTimeout), second: 305},
		"it is connected":          {given: newFacts(allocating, connected)},
	})
}

func TestARemovalIsJudgedOnceItsAgentHasBeenSilent(t *testing.T) {
	dying := removedAt(machine.Dying, 400)
	writtenOff := func(f *facts) { f.machine.Removal.WrittenOff = true }
	missing := instanceIs(instance.Missing)

	checkDeadlines(t, provision.StopLate, map[string]deadlineCase{
		"it left before the removal": {given: newFacts(down, dying), second: 460},
		"it left after the removal":  {given: newFacts(down, removedAt(machine.Dying, 250)), second: 360},
		"the controller restarted":   {given: newFacts(down, dying, restartedAt(1000)), second: 1060},
		"its instance is off":        {given: newFacts(down, dying, instanceIs(instance.PoweredOff)), second: 305},
		"its instance is missing":    {given: newFacts(down, dying, missing), second: 305},
		"a review has it wait":       {given: newFacts(down, dying, reviewedAt460(520)), second: 520},
		"a review is overdue":        {given: newFacts(down, dying, reviewedAt460(520), restartedAt(1000)), second: 1060},
		"it never joined":            {given: newFacts(neverJoined, removedAt(machine.Dying, 2000)), second: 2060},
		"it was never named": {
			given:  newFacts(down, instanceIs(instance.Allocating), removedAt(machine.Dying, 2000)),
			second: 2060,
		},
		"it is written off":       {given: newFacts(down, missing, writtenOff), second: 305},
		"it is written off, back": {given: newFacts(connected, missing, writtenOff)},
	})
}

func TestTheWaitForAConnectedAgentIsStoredEveryMinute(t *testing.T) {
	dying := removedAt(machine.Dying, 400)

	checkDeadlines(t, provision.StillBusy, map[string]deadlineCase{
		"at first":                 {given: newFacts(connected, dying), second: 460},
		"after a review":           {given: newFacts(connected, dying, reviewedAt460(0)), second: 520},
		"the controller restarted": {given: newFacts(connected, dying, restartedAt(1000)), second: 1060},
	})
}

func TestADeadContainerWaitsForItsHostsAgentOnlySoLong(t *testing.T) {
	dead := removedAt(machine.Dead, 400)

	checkDeadlines(t, provision.HostGone, map[string]deadlineCase{
		"the host is away":         {given: newFacts(container, dead), second: 460},
		"the host left later":      {given: newFacts(container, dead, func(f *facts) { f.host.Left = at(500) }), second: 560},
		"the controller restarted": {given: newFacts(container, dead, restartedAt(1000)), second: 1060},
		"by force":                 {given: newFacts(container, dead, func(f *facts) { f.machine.Removal.Force = true }), second: 400},
		"the host is connected":    {given: newFacts(container, dead, func(f *facts) { f.host.Connected = true })},
	})
}

func TestNoDeadlineFallsWithin30SecondsOfARestart(t *testing.T) {
	changes := []change{
		connected, down, container, unlisted, neverJoined, settingUp, absences(2), reviewedAt460(520),
		instanceIs(instance.Allocating), instanceIs(instance.PoweredOff), instanceIs(instance.Missing),
		removedAt(machine.Dying, 400), removedAt(machine.Dead, 400),
	}
	property.Check(t, 2000, func(random *rand.Rand) {
		f := newFacts()
		for range random.IntN(5) {
			property.Pick(random, changes...)(&f)
		}
		restartedAt(10_000)(&f)

		if next := f.nextDeadline(); next.kind != provision.NoDeadline {
			require.False(t, next.at.Before(at(10_030)), "%+v", next)
		}
	})
}

func TestNoAgentIsDownWhileACrowdIsStillReturning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agents := presence.NewTracker(&uptime.Clock{}).Model("m")
		late := &inventory.Machine{
			ID:    "0",
			Life:  machine.Alive,
			Agent: inventory.Agent{Status: machine.AgentStarted, Joined: true},
		}

		for _, step := range []struct {
			after    time.Duration
			arrivals int64
			left     time.Duration
		}{
			{after: 20 * time.Second, arrivals: 5, left: 10 * time.Second},
			{after: 5 * time.Second, arrivals: 100, left: 30 * time.Second},
			{after: 20 * time.Second, arrivals: 100, left: 30 * time.Second},
			{after: time.Hour, arrivals: 100, left: 30*time.Second - time.Hour}, // These are new machines.
		} {
			time.Sleep(step.after)
			for n := range step.arrivals {
				agents.Connect(machine.NewID(1 + n))
			}

			next := facts{machine: late, config: config.Default(), agent: agents.Status(late.ID)}.nextDeadline()
			assert.Equal(t, step.left, time.Until(next.at), "%+v", step)
		}
	})
}
