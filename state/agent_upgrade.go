package state

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// maxUpgradeTimeout is the longest that a new agent has to join. It is shorter than the time after
// which a pool would replace the machine.
const maxUpgradeTimeout = time.Minute

// UpgradeMachines asks agents to replace themselves with the controller's version. With no ids it
// asks all that have joined. It returns the machines that were asked, in natural order.
func (m *Model) UpgradeMachines(ctx context.Context, ids []machine.ID) ([]machine.ID, error) {
	return withResult(ctx, m.write, func(t *modelTx) ([]machine.ID, error) {
		machines, err := t.machinesToUpgrade(ids)
		if err != nil {
			return nil, err
		}
		sortMachineRows(machines)

		var asked []machine.ID
		for _, row := range machines {
			row.Agent.Upgrade = machine.UpgradePending
			row.Agent.UpgradeError = ""
			if err := t.saveMachine(row); err != nil {
				return nil, err
			}
			asked = append(asked, row.ID)
		}
		return asked, nil
	})
}

func (t *modelTx) machinesToUpgrade(ids []machine.ID) ([]*machineRow, error) {
	lacksAgent := func(m *machineRow) bool { return m.Life != machine.Alive || !m.Agent.Joined }
	if len(ids) == 0 {
		all, err := t.machineRowsWhere(`TRUE`)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(all, lacksAgent), nil
	}

	named, err := t.requireMachines(ids)
	if err != nil {
		return nil, err
	}
	for _, m := range named {
		if lacksAgent(m) {
			return nil, refuse(ErrConflict, "machine %s has no agent to upgrade: it is %s, and its agent is %s",
				m.ID, m.Life, m.Agent.Status)
		}
	}
	return named, nil
}

// Upgrade returns the binary that an agent on a platform is to become.
func (a *Agent) Upgrade(ctx context.Context, platform launch.Platform) (provision.Upgrade, error) {
	discovery, err := a.model.st.Discovery()
	if err != nil {
		return provision.Upgrade{}, err
	}
	version := a.model.st.config.Self.Version
	i := slices.IndexFunc(discovery.Binaries, func(binary launch.Binary) bool { return binary.Platform == platform })
	if i < 0 || discovery.Binaries[i].Version != version {
		return provision.Upgrade{}, refuse(ErrConflict, "the controller has no agent of version %s for %s; "+
			"add one with: croft controller add-binary FILE", version, platform)
	}

	info, err := a.model.Info(ctx)
	if err != nil {
		return provision.Upgrade{}, err
	}
	return provision.Upgrade{
		SHA256:      discovery.Binaries[i].SHA256,
		JoinTimeout: min(info.Config.AgentStartTimeout, maxUpgradeTimeout),
	}, nil
}

// EndUpgrade records that the agent has been replaced or, if there is a failure, why it has not.
func (a *Agent) EndUpgrade(ctx context.Context, failure string) error {
	return a.write(ctx, func(t *modelTx, m *machineRow) error {
		if m.Agent.Upgrade != machine.UpgradePending {
			return nil
		}
		m.Agent.Upgrade = ""
		m.Agent.UpgradeError = text.Line(failure)
		outcome := "succeeded"
		message := "its agent is " + m.Agent.Version
		if failure != "" {
			m.Agent.Upgrade = machine.UpgradeFailed
			outcome = string(machine.UpgradeFailed)
			message = m.Agent.UpgradeError
		}

		if err := t.logEvent(m, "upgrade", outcome, message); err != nil {
			return err
		}
		return t.saveMachine(m)
	})
}
