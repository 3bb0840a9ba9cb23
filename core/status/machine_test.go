package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
)

func dying(m *status.Member) { m.Life = machine.Dying }
func dead(m *status.Member)  { m.Life = machine.Dead }
func away(m *status.Member)  { m.Connected = false }
func busy(m *status.Member)  { m.Busy = true }

func declared(m *status.Member)   { m.Stack = "net" }
func writtenOff(m *status.Member) { m.Removal.WrittenOff = true }
func reviewed(m *status.Member)   { m.Removal.Review = &inventory.Review{Reason: "it waits its turn"} }

// unstarted leaves a machine as it is before its first attempt.
func unstarted(m *status.Member) {
	m.Connected = false
	m.Attempt = inventory.Attempt{}
	m.Instance = inventory.Instance{Status: instance.Pending}
	m.Agent = inventory.Agent{Status: machine.AgentPending}
}

// starting leaves a machine as it is during its first attempt.
func starting(m *status.Member) {
	unstarted(m)
	m.Attempt.Token = "token"
	m.Instance.Status = instance.Allocating
}

func instanceIs(is instance.Status, message string) change {
	return func(m *status.Member) {
		m.Instance.Status = is
		m.Instance.Message = message
	}
}

func agentIs(is machine.AgentStatus, message string) change {
	return func(m *status.Member) {
		m.Agent.Status = is
		m.Agent.Message = message
	}
}

func down(m *status.Member) {
	m.Connected = false
	m.Agent.Status = machine.AgentDown
}

func failedTries(count int, since time.Duration) change {
	return func(m *status.Member) {
		m.Tries = inventory.Tries{Failed: count, Last: ago(since)}
		m.Instance.Message = "boom"
	}
}

func lone(changes ...change) *scene { return newScene(0).with("3", changes...) }

// hosted returns a scene with a container, and then its host.
func hosted(hostIsConnected bool, changes ...change) *scene {
	host := func(m *status.Member) { m.Connected = hostIsConnected }
	return newScene(0).with("3/oci/0", changes...).with("3", host)
}

// explain returns the messages of the scene's first machine. A second machine is its host.
func (s *scene) explain() (instanceMessage, agentMessage string) {
	var host *status.Member
	if len(s.members) > 1 {
		host = s.members[1]
	}
	return s.summary.Explain(s.members[0], host, now)
}

// A messageCase is a scene, and the message that it must have.
type messageCase struct {
	given *scene
	want  string
}

func checkInstanceMessages(t *testing.T, cases []messageCase) {
	t.Helper()
	for i, test := range cases {
		got, _ := test.given.explain()
		assert.Equal(t, test.want, got, "case %d", i)
	}
}

func checkAgentMessages(t *testing.T, cases []messageCase) {
	t.Helper()
	for i, test := range cases {
		_, got := test.given.explain()
		assert.Equal(t, test.want, got, "case %d", i)
	}
}

const orForce = "or end it with: croft machine remove --force 3"

func TestAMachineWorksIfItIsReadyAndConnected(t *testing.T) {
	assert.True(t, lone().members[0].Working())
	assert.False(t, lone(away).members[0].Working())
	assert.False(t, lone(dying).members[0].Working())
}

func TestAStartSaysWhatItWaitsFor(t *testing.T) {
	const (
		firstTry   = "starting the instance, try 1 of 11"
		freeWorker = "waiting for a free worker"
		isPaused   = "the model is paused; go on with: croft model resume"
		secondTry  = "boom; try 2 of 11 is under way"
	)
	progress := func(m *status.Member) { m.Instance.Progress = "pulling" }
	joined := func(m *status.Member) { m.Agent.Joined = true }
	retryIsDue := failedTries(1, 10*time.Second)
	limitOfTwo := func(s *scene) { s.summary.Model.Config.MaxInstances = 2 }

	checkInstanceMessages(t, []messageCase{
		{given: lone(unstarted), want: freeWorker},
		{given: lone(starting).and(paused, suspended, full, listsFail), want: firstTry},
		{given: lone(starting, progress), want: "pulling; try 1 of 11"},
		{given: lone(starting, joined), want: "its agent has joined; waiting for the cloud to name the instance"},
		{given: lone(unstarted).and(paused), want: isPaused},
		{given: lone(starting, retryIsDue).and(paused), want: isPaused},
		{given: lone(unstarted).and(suspended), want: "the model is suspended until the cloud takes its credential"},
		{given: lone(starting, failedTries(1, 9*time.Second)), want: "boom; try 2 of 11 is at 2030-01-01T12:00:01Z"},
		{given: lone(starting, retryIsDue), want: secondTry},
		{given: lone(starting, failedTries(0, 0)), want: "boom; try 1 of 11 is under way"},
		{given: lone(starting, failedTries(12, time.Hour)), want: "boom; try 13 of 13 is under way"},
		{given: lone(unstarted, retryIsDue).and(listsFail), want: secondTry},
		{given: lone(starting, retryIsDue).and(listsFail), want: "boom; try 2 of 11 needs a list of the cloud: timeout"},
		{
			given: lone(unstarted).and(full, limitOfTwo),
			want: "the model is at max-instances (2), which also counts kept instances and starts whose outcome is unknown; " +
				"raise it with: croft model config max-instances=N",
		},
		{given: lone(unstarted, declared), want: "waiting for stack net to be applied"},

		// A container's start depends on its host, and not on the cloud.
		{given: hosted(true, unstarted).and(suspended, full), want: freeWorker},
		{given: hosted(true, starting, retryIsDue).and(listsFail), want: secondTry},
		{given: hosted(true, starting, progress), want: "pulling; try 1 of 11"},
		{given: hosted(false, starting, progress), want: "waiting for the agent of host 3"},
	})
}

func TestABrokenInstanceSaysHowToMendIt(t *testing.T) {
	const (
		retry   = " with: croft machine retry 3"
		powerOn = "; power it on in its cloud, or with: croft machine start 3"
	)
	failed := instanceIs(instance.Failed, "boom")
	missing := instanceIs(instance.Missing, "gone")
	off := instanceIs(instance.PoweredOff, "")
	waking := func(m *status.Member) { m.Instance.BootWanted = true }

	checkInstanceMessages(t, []messageCase{
		{given: lone()},
		{given: lone(instanceIs(instance.Running, "a note"), reviewed, declared), want: "a note"},
		{given: lone(failed), want: "cannot start instance after 1 try: boom; try again" + retry},
		{given: lone(failed, failedTries(3, 0)), want: "cannot start instance after 3 tries: boom; try again" + retry},
		{given: lone(failed, declared), want: "boom; mend the cause, and then: croft stack apply net"},
		{given: lone(missing, writtenOff), want: "gone; start another" + retry},
		{
			given: lone(missing, busy),
			want:  "gone, but it was last seen busy, and its job may be going on; start another" + retry,
		},
		{
			given: lone(missing, writtenOff, reviewed),
			want:  "gone, so its pool has replaced it; it waits its turn; " + orForce,
		},
		{given: lone(off), want: "the instance is powered off" + powerOn},
		{given: lone(instanceIs(instance.PoweredOff, "no boot")), want: "no boot" + powerOn},
		{given: lone(off, waking), want: "the instance is powered off, and is being booted"},
		{given: lone(off, waking).and(paused), want: "the instance is powered off" + powerOn},
		{
			given: lone(off, agentIs(machine.AgentFailed, "")),
			want:  "the instance is powered off, and its agent never joined; replace it" + retry,
		},
	})
}

func TestADestroySaysWhatItWaitsFor(t *testing.T) {
	const stays = "the instance stays while the model is paused; go on with: croft model resume"
	unasked := func(m *status.Member) { m.Removal.Unasked = true }
	replaced := func(m *status.Member) { m.Removal.Replace = true }
	destroying := instanceIs(instance.Destroying, "")

	checkInstanceMessages(t, []messageCase{
		{given: lone(dying, unasked, instanceIs(instance.Missing, "gone")).and(paused)},
		{given: lone(dead, unasked).and(paused), want: stays},
		{given: lone(replaced, unasked).and(paused), want: stays},
		{given: lone(dead, destroying).and(paused), want: "destroying the instance"},
		{given: lone(starting, dead, unasked).and(paused), want: "checking whether its last try made an instance"},
		{
			given: lone(dead, instanceIs(instance.Destroying, "locked")),
			want:  "cannot destroy the instance: locked; trying again, " + orForce,
		},
		{given: hosted(true, dead, replaced)},
		{given: hosted(false)},
		{given: hosted(false, dead), want: "waiting for the agent of host 3, for at most agent-stop-timeout"},
		{
			given: hosted(false, replaced),
			want:  "waiting for the agent of host 3 to destroy the instance; or give it up with: croft machine remove 3/oci/0",
		},
	})
}

func TestARemovalSaysWhatItsAgentIsDoing(t *testing.T) {
	const silent = "waiting for the agent, which is not connected, for at most agent-stop-timeout; " + orForce
	reviewedWithoutReason := func(m *status.Member) { m.Removal.Review = &inventory.Review{} }

	checkAgentMessages(t, []messageCase{
		{given: lone(dying, busy).and(restored), want: "it stays until the model is resumed"},
		{given: lone(dying, busy), want: "it is busy, and may stay so for busy-timeout; " + orForce},
		{given: lone(dying), want: "waiting for the agent to remove any containers and stop"},
		{given: lone(dying, agentIs(machine.AgentStarted, "running teardown")), want: "running teardown"},
		{given: lone(dying, away, reviewed), want: "the agent is not connected; it waits its turn; " + orForce},
		{
			given: lone(dying, away, busy),
			want:  "the agent is not connected; it was last seen busy, and may stay for busy-timeout; " + orForce,
		},
		{given: lone(dying, away), want: silent},
		{given: lone(dying, away, reviewedWithoutReason), want: silent},
		{given: lone(dead, down)},
	})
}

func TestAnAgentSaysWhatIsWrongAndHowToMendIt(t *testing.T) {
	const (
		replace     = "; replace it with: croft stack apply net --replace ADDRESS"
		isDown      = "the agent is not connected; if it is gone for good: croft machine remove 3"
		notUpgraded = "its agent was not upgraded: no space; try again with: croft machine upgrade 3"
	)
	failed := agentIs(machine.AgentFailed, "boom")
	enlisted := func(m *status.Member) { m.Enlisted = true }
	runFails := func(m *status.Member) { m.Run.Message = "exit 1" }
	upgrade := func(is machine.UpgradeStatus) change {
		return func(m *status.Member) {
			m.Agent.Upgrade = is
			m.Agent.UpgradeError = "no space"
		}
	}

	checkAgentMessages(t, []messageCase{
		{given: lone()},
		{given: lone(unstarted)},
		{given: lone(runFails), want: "exit 1"},
		{given: lone(away), want: "waiting for the agent to reconnect"},
		{given: lone(agentIs(machine.AgentPending, "")), want: "waiting for the agent to join, for at most agent-start-timeout"},
		{given: lone(agentIs(machine.AgentPending, "running setup")), want: "running setup"},
		{given: lone(failed), want: "boom; try again with: croft machine retry 3"},
		{given: lone(failed, enlisted), want: "boom; its log is on the host, or give it up with: croft machine remove 3"},
		{given: lone(failed, declared), want: "boom" + replace},
		{given: lone(down), want: isDown},
		{given: lone(down, enlisted), want: isDown},
		{given: lone(down, declared), want: "the agent is not connected" + replace},
		{given: lone(upgrade(machine.UpgradePending)), want: "its agent is being upgraded"},
		{given: lone(upgrade(machine.UpgradeFailed)), want: notUpgraded},
		{given: lone(upgrade(machine.UpgradeFailed), runFails), want: "exit 1; " + notUpgraded},
	})
}
