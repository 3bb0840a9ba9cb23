package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

// Member is the record of a machine, and whether its agent is connected right now.
type Member struct {
	inventory.Machine
	Connected bool
}

// Working reports whether the machine is fit for work right now.
func (m *Member) Working() bool {
	return m.Connected && m.Ready()
}

// Explain returns the messages about a machine's instance and about its agent. For a container,
// host is the machine that it is on. For any other machine, host is nil.
func (s Summary) Explain(m, host *Member, now time.Time) (instanceMessage, agentMessage string) {
	return s.explainInstance(m, host, now), s.explainAgent(m)
}

// explainInstance, like each function below, gives the first message that applies.
func (s Summary) explainInstance(m, host *Member, now time.Time) string {
	brakes := safeguard.Brakes{Paused: s.Model.Paused, Restored: s.Model.Restored}
	heldBecause, held := brakes.Hold(!m.Removal.Unasked)
	awaitsDestroy := m.Instance.ID != "" && (m.Life == machine.Dead || m.Removal.Replace)
	if held && awaitsDestroy {
		return fmt.Sprintf("the instance stays while %s; go on with: %s", heldBecause, s.command("model resume"))
	}

	if m.Stack != "" && m.Instance.Status == instance.Pending {
		return fmt.Sprintf("waiting for stack %s to be applied", m.Stack)
	}
	if m.Stack != "" && m.Instance.Status == instance.Failed {
		return fmt.Sprintf("%s; mend the cause, and then: %s", m.Instance.Message, s.command("stack apply "+m.Stack))
	}

	if message := s.explainDestroy(m, host); message != "" {
		return message
	}
	if m.Life != machine.Alive {
		return ""
	}
	return s.explainAliveInstance(m, host, now)
}

// explainDestroy says what the end of an instance waits for. It returns "" if it waits for nothing.
func (s Summary) explainDestroy(m, host *Member) string {
	destroying := m.Instance.Status == instance.Destroying
	hostIsAway := host != nil && !host.Connected

	switch {
	case destroying && m.Instance.Message != "":
		return fmt.Sprintf("cannot destroy the instance: %s; trying again, %s", m.Instance.Message, s.orForce(m))
	case m.Life == machine.Dead && hostIsAway:
		return fmt.Sprintf("waiting for the agent of host %s, for at most agent-stop-timeout", host.ID)
	case m.Removal.Replace && hostIsAway:
		return fmt.Sprintf("waiting for the agent of host %s to destroy the instance; or give it up with: %s",
			host.ID, s.machineCommand("remove", m.ID))
	case m.Life == machine.Dead && m.Uncertain():
		return "checking whether its last try made an instance"
	case destroying:
		return "destroying the instance"
	}
	return ""
}

func (s Summary) explainAliveInstance(m, host *Member, now time.Time) string {
	cause := m.Instance.Message
	if m.Removal.WrittenOff && m.Removal.Review != nil {
		return fmt.Sprintf("%s, so its pool has replaced it; %s; %s", cause, m.Removal.Review.Reason, s.orForce(m))
	}

	if message := s.explainPower(m); message != "" {
		return message
	}
	if m.IsClaimed() && m.Failed() && m.Instance.Status != instance.Running {
		return fmt.Sprintf("%s; %s", cmp.Or(cause, "the instance is powered off"), s.orRebuild(m))
	}

	switch m.Instance.Status {
	case instance.Pending, instance.Allocating:
		return s.explainStart(m, host, now)
	case instance.Failed:
		tries := text.Count(max(1, m.Tries.Failed), "try")
		return fmt.Sprintf("cannot start instance after %s: %s; try again with: %s",
			tries, cause, s.machineCommand("retry", m.ID))
	case instance.Missing:
		if m.HasJob() {
			cause += ", but it was last seen busy, and its job may be going on"
		}
		return fmt.Sprintf("%s; start another with: %s", cause, s.machineCommand("retry", m.ID))
	case instance.PoweredOff:
		return s.explainPoweredOff(m)
	default:
		return cause
	}
}

// explainPower says how a stop or a start stands. It returns "" if there is none, or if the instance is lost.
func (s Summary) explainPower(m *Member) string {
	start := s.machineCommand("start", m.ID)
	switch {
	case m.Instance.Status == instance.Missing || !m.IsStopped():
		return ""
	case m.Power.IsDraining():
		return "waiting for its work to end before it is powered off, for at most drain-timeout"
	case m.Power.HaltWanted && strings.HasPrefix(m.Instance.Message, inventory.HaltFailurePrefix):
		return m.Instance.Message + "; trying again"
	case m.Power.HaltWanted:
		return "powering the instance off"
	case m.Power.Cause == inventory.StoppedWithHost:
		return "it is stopped with its host"
	case m.Power.Cause == inventory.StoppedWhenIdle:
		return "it was idle, and is stopped; connect to it, or start it with: " + start
	default:
		return "it is stopped; start it with: " + start
	}
}

// orRebuild ends a message about a claimed machine that is broken. No pool replaces such a machine.
func (s Summary) orRebuild(m *Member) string {
	return "get another with: " + s.machineCommand("rebuild", m.ID)
}

func (s Summary) explainPoweredOff(m *Member) string {
	retry := s.machineCommand("retry", m.ID)
	switch {
	case m.Failed():
		return "the instance is powered off, and its agent never joined; replace it with: " + retry
	case m.Instance.BootWanted && (!s.Model.Paused || m.Instance.BootAsked):
		return "the instance is powered off, and is being booted"
	}
	cause := cmp.Or(m.Instance.Message, "the instance is powered off")
	return cause + "; power it on in its cloud, or with: " + s.machineCommand("start", m.ID)
}

// explainStart says what a machine that has no instance yet is waiting for.
func (s Summary) explainStart(m, host *Member, now time.Time) string {
	modelConfig := s.Model.Config
	lastFailure := m.Instance.Message
	try := fmt.Sprintf("try %d of %d", m.Tries.Failed+1, max(m.Tries.Failed, modelConfig.RetryCount)+1)
	nextTry := m.Tries.Last.Add(modelConfig.RetryDelay)

	// The cloud's credential, list and limit do not concern a container, which its host starts.
	onCloud := host == nil
	hostIsAway := host != nil && !host.Connected
	hasAttempt := m.Attempt.Token != ""
	betweenCalls := !hasAttempt || lastFailure != ""

	switch {
	case m.Awaits != "":
		return fmt.Sprintf("waiting for machine %s to go, which its claim had before", m.Awaits)
	case m.Instance.Progress != "" && !hostIsAway:
		return m.Instance.Progress + "; " + try
	case m.Agent.Joined:
		return "its agent has joined; waiting for the cloud to name the instance"
	case betweenCalls && s.Model.Paused:
		return "the model is paused; go on with: " + s.command("model resume")
	case betweenCalls && onCloud && s.Model.Suspension != "":
		return "the model is suspended until the cloud takes its credential"
	case hostIsAway:
		return fmt.Sprintf("waiting for the agent of host %s", host.ID)
	case m.Tries.Failed > 0 && now.Before(nextTry):
		return fmt.Sprintf("%s; %s is at %s", lastFailure, try, formatTime(nextTry))
	case !hasAttempt && onCloud && s.Full:
		return fmt.Sprintf("%s; raise it with: %s",
			safeguard.AtMaxInstances(modelConfig.MaxInstances), s.command("model config max-instances=N"))
	case lastFailure != "" && m.Uncertain() && onCloud && s.SweepError != "":
		return fmt.Sprintf("%s; %s needs a list of the cloud: %s", lastFailure, try, s.SweepError)
	case lastFailure != "":
		return fmt.Sprintf("%s; %s is under way", lastFailure, try)
	case !hasAttempt:
		return "waiting for a free worker"
	}
	return "starting the instance, " + try
}

func (s Summary) explainAgent(m *Member) string {
	switch {
	case m.Life == machine.Dying:
		return s.explainDyingAgent(m)
	case m.Life == machine.Dead || m.IsStopped():
		return ""
	case m.Agent.Status == machine.AgentFailed || m.Agent.Status == machine.AgentDown:
		return s.explainBrokenAgent(m)
	case m.Agent.Status == machine.AgentStarted && !m.Connected:
		return "waiting for the agent to reconnect"
	case m.Agent.Status == machine.AgentPending && m.Instance.Status == instance.Running:
		return cmp.Or(m.Agent.Message, "waiting for the agent to join, for at most agent-start-timeout")
	case m.Agent.Upgrade == machine.UpgradePending:
		return "its agent is being upgraded"
	case m.Agent.Upgrade == machine.UpgradeFailed:
		return s.explainFailedUpgrade(m)
	}
	return text.Clauses(m.Run.Message, m.Runner.Message, m.Agent.Message)
}

// explainDyingAgent says what the removal of a machine is waiting for.
func (s Summary) explainDyingAgent(m *Member) string {
	review := m.Removal.Review
	switch {
	case s.Model.Restored:
		return "it stays until the model is resumed"
	case m.Connected && m.WasClaimed():
		return cmp.Or(m.Agent.Message, "its claim has ended; waiting for the agent to stop")
	case m.Connected && m.HasJob():
		return "it is busy, and may stay so for busy-timeout; " + s.orForce(m)
	case m.Connected && m.RunnerMayWork():
		return text.Clauses("waiting for its runner to stop, for at most busy-timeout", m.Runner.Message, s.orForce(m))
	case m.Connected:
		return cmp.Or(m.Agent.Message, "waiting for the agent to remove any containers and stop")
	case review != nil && review.Reason != "":
		return "the agent is not connected; " + review.Reason + "; " + s.orForce(m)
	case m.Busy:
		return "the agent is not connected; it was last seen busy, and may stay for busy-timeout; " + s.orForce(m)
	}
	return "waiting for the agent, which is not connected, for at most agent-stop-timeout; " + s.orForce(m)
}

// explainBrokenAgent is for an agent that has failed or is down. The way out depends on who made
// the machine.
func (s Summary) explainBrokenAgent(m *Member) string {
	switch {
	case m.Stack != "":
		cause := cmp.Or(m.Agent.Message, "the agent is not connected")
		return cause + "; replace it with: " + s.command("stack apply "+m.Stack+" --replace ADDRESS")
	case m.IsClaimed():
		cause := cmp.Or(m.Agent.Message, "the agent is not connected")
		return fmt.Sprintf("%s; try %s, or %s", cause, s.machineCommand("restart", m.ID), s.orRebuild(m))
	case m.Agent.Status == machine.AgentDown:
		return "the agent is not connected; if it is gone for good: " + s.machineCommand("remove", m.ID)
	case m.Enlisted:
		return m.Agent.Message + "; its log is on the host, or give it up with: " + s.machineCommand("remove", m.ID)
	}
	return m.Agent.Message + "; try again with: " + s.machineCommand("retry", m.ID)
}

func (s Summary) explainFailedUpgrade(m *Member) string {
	message := fmt.Sprintf("its agent was not upgraded: %s; try again with: %s",
		m.Agent.UpgradeError, s.machineCommand("upgrade", m.ID))
	if m.Run.Message != "" {
		return m.Run.Message + "; " + message
	}
	return message
}

// orForce ends a message about a removal that waits.
func (s Summary) orForce(m *Member) string {
	return "or end it with: " + s.machineCommand("remove --force", m.ID)
}
