package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// drainSlack is how much longer than its drain-timeout a halt waits for an agent, and for its containers.
const drainSlack = 30 * time.Second

// A PowerAction is what a user asks of a machine's power.
type PowerAction int

// The actions. Each keeps the machine's disk.
const (
	Start PowerAction = iota
	Stop
	Restart
)

// SetPower stops, starts or restarts machines, or refuses them all. Without force, it ends no job.
func (m *Model) SetPower(ctx context.Context, ids []machine.ID, action PowerAction, force bool) error {
	return m.write(ctx, func(t *modelTx) error {
		if err := t.checkResumed(); err != nil {
			return err
		}
		if err := checkBatchSize(len(ids)); err != nil {
			return err
		}

		// Each is read in its turn, since the change of a host rewrites the rows of its containers.
		for _, id := range sortedUnique(ids) {
			row, err := t.requireMachine(id)
			if err != nil {
				return err
			}
			if err := t.setPower(row, action, force); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *modelTx) setPower(m *machineRow, action PowerAction, force bool) error {
	if err := t.checkHasPower(m); err != nil {
		return err
	}
	if action != Stop {
		if err := t.checkHostIsOn(m); err != nil {
			return err
		}
	}
	if action == Start || (action == Restart && m.Off()) {
		return t.startMachine(m)
	}

	if err := t.checkCanHalt(m, force); err != nil {
		return err
	}
	return t.beginHalt(m, inventory.Power{KeepOff: action == Stop, Starting: action == Restart})
}

// checkHasPower refuses a machine that has no instance which Croft could turn on or off.
func (t *modelTx) checkHasPower(m *machineRow) error {
	hasInstance := m.Instance.Status == instance.Running || m.Instance.Status == instance.PoweredOff
	switch {
	case m.Stack != "":
		return refuse(ErrConflict, "machine %s is declared by stack %s, so Croft cannot set its power", m.ID, m.Stack)
	case m.Enlisted:
		return refuse(ErrConflict, "machine %s was enlisted, so Croft cannot set its power", m.ID)
	case m.Life != machine.Alive:
		return refuse(ErrConflict, "machine %s is being removed", m.ID)
	case !hasInstance:
		return refuse(ErrConflict, "machine %s has nothing to turn on or off: its instance is %s", m.ID, m.Instance.Status)
	default:
		return nil
	}
}

func (t *modelTx) checkHostIsOn(m *machineRow) error {
	host, err := t.hostOf(m)
	if err != nil {
		return err
	}
	if host != nil && host.Power.KeepOff {
		return refuse(ErrConflict, "the host of machine %s is stopped; first run: croft machine start %s -m %s", m.ID, host.ID, t.Name)
	}
	return nil
}

// checkCanHalt refuses a halt that would lose work, or that the machine's provisioner would not carry out.
func (t *modelTx) checkCanHalt(m *machineRow, force bool) error {
	host, err := t.hostOf(m)
	if err != nil {
		return err
	}
	if host != nil && host.Agent.Level < inventory.LevelSessions {
		return t.refuseOldAgent(host.ID, "stop a container")
	}
	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}

	for _, member := range append(containers, m) {
		policy, err := t.runPolicyOf(member)
		if err != nil {
			return err
		}
		isNew := !member.firstStart.recorded && member.Agent.Status == machine.AgentPending
		switch {
		case policy.OnExit == work.Replace || member.HasRunner():
			return refuse(ErrConflict, "machine %s is used once, so its run could not start again; remove it instead", member.ID)
		case isNew && member.Attempt.Token != "":
			return refuse(ErrConflict, "machine %s is still being set up, which cannot be taken up again; wait until it is ready", member.ID)
		case member.HasJob() && !force:
			return refuse(ErrConflict, "machine %s is busy; wait for its job, or end that with --force", member.ID)
		}
	}
	return nil
}

func (t *modelTx) refuseOldAgent(id machine.ID, task string) error {
	return refuse(ErrConflict, "the agent of machine %s is not up, or is too old to %s; upgrade an old one with: "+
		"croft machine upgrade %[1]s -m %[3]s", id, task, t.Name)
}

// beginHalt gives a machine the power that is wanted, and has it drained and then halted.
func (t *modelTx) beginHalt(m *machineRow, wanted inventory.Power) error {
	if m.Power.KeepOff && wanted.KeepOff {
		m.Power.Cause = wanted.Cause
		return t.saveMachine(m)
	}

	policy, err := t.runPolicyOf(m)
	if err != nil {
		return err
	}
	m.Power = wanted
	m.Power.HaltWanted = true
	m.Instance.BootWanted = false

	if m.Agent.Status == machine.AgentStarted && m.Agent.Level >= inventory.LevelSessions {
		m.Power.DrainUntil = t.Now().Add(policy.DrainTimeout + drainSlack)
		if err := t.stopContainersOf(m); err != nil {
			return err
		}
		if err := t.endDrainIfDone(m); err != nil {
			return err
		}
	}
	return t.saveMachine(m)
}

func (t *modelTx) stopContainersOf(host *machineRow) error {
	containers, err := t.containersOf(host.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if container.Life != machine.Alive || container.Instance.Status != instance.Running || container.Power.KeepOff {
			continue
		}
		if err := t.beginHalt(container, inventory.Power{KeepOff: true, Cause: inventory.StoppedWithHost}); err != nil {
			return err
		}
	}
	return nil
}

// endDrainIfDone lets a halt go ahead once the machine's run has ended, and its containers are off. The caller
// saves the machine.
func (t *modelTx) endDrainIfDone(m *machineRow) error {
	if !m.Power.IsDraining() || m.Run.Status == machine.RunRunning {
		return nil
	}
	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if container.Power.HaltWanted {
			return nil
		}
	}
	m.Power.DrainUntil = time.Time{}
	return nil
}

// startMachine calls off a stop, and has an instance that is off booted. It leaves a restart alone.
func (t *modelTx) startMachine(m *machineRow) error {
	isOff := m.Off() || m.Agent.Status == machine.AgentStopped
	if !m.Power.KeepOff && !isOff {
		return nil
	}

	// A halt that is past its drain may be under way in the cloud. It goes on, as a restart.
	mayBeHalting := m.Power.HaltWanted && !m.Power.IsDraining()
	m.Power = inventory.Power{HaltWanted: mayBeHalting, Starting: true}
	if mayBeHalting {
		return t.saveMachine(m)
	}
	return t.turnOn(m, isOff)
}

// turnOn saves a machine that is to be on, and starts the containers that were stopped with it.
func (t *modelTx) turnOn(m *machineRow, needsBoot bool) error {
	if needsBoot {
		m.Instance.BootWanted = true
		m.Instance.BootAsked = true
		m.Instance.Booted = t.Now()
		m.Instance.Message = ""
	}
	if err := t.saveMachine(m); err != nil {
		return err
	}

	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if container.Power.Cause != inventory.StoppedWithHost {
			continue
		}
		if err := t.startMachine(container); err != nil {
			return err
		}
	}
	return nil
}
