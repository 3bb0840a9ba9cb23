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

// upgradePatience is how long a new agent has to join. It is short of the time after which a
// pool would replace the machine.
const upgradePatience = time.Minute

// UpgradeMachines asks agents to replace themselves. With no ids it asks all that have
// joined. It returns the machines, in natural order.
func (m *Model) UpgradeMachines(ctx context.Context, ids []machine.ID) ([]machine.ID, error) {
	return returning(ctx, m.write, func(t *modelTx) (asked []machine.ID, err error) {
		records, err := t.upgradable(ids)
		for i := 0; i < len(records) && err == nil; i++ {
			r := records[i]
			r.Agent.Upgrade, r.Agent.UpgradeError = machine.UpgradePending, ""
			asked, err = append(asked, r.ID), t.save(r)
		}
		slices.SortFunc(asked, machine.Compare)
		return asked, err
	})
}

func (t *modelTx) upgradable(ids []machine.ID) ([]*record, error) {
	unfit := func(r *record) bool { return r.Life != machine.Alive || !r.Agent.Joined }
	if len(ids) == 0 {
		all, err := t.records(`TRUE`)
		return slices.DeleteFunc(all, unfit), err
	}
	named, err := t.allExisting(ids)
	if i := slices.IndexFunc(named, unfit); i >= 0 {
		r := named[i]
		return nil, refuse(ErrConflict, "machine %s has no agent to upgrade: it is %s, and its agent is %s", r.ID, r.Life, r.Agent.Status)
	}
	return named, err
}

// Upgrade returns what an agent on a platform is to become.
func (a *Agent) Upgrade(ctx context.Context, platform launch.Platform) (provision.Upgrade, error) {
	reach, err := a.model.st.Reach()
	if err != nil {
		return provision.Upgrade{}, err
	}
	i := slices.IndexFunc(reach.Binaries, func(b launch.Binary) bool { return b.Platform == platform })
	if version := a.model.st.config.Self.Version; i < 0 || reach.Binaries[i].Version != version {
		return provision.Upgrade{}, refuse(ErrConflict, "the controller has no agent of version %s for %s; add one with: croft controller add-binary FILE", version, platform)
	}
	info, err := a.model.Info(ctx)
	return provision.Upgrade{SHA256: reach.Binaries[i].SHA256, Patience: min(info.Config.AgentStartTimeout, upgradePatience)}, err
}

// EndUpgrade records that the agent has been replaced or, with a failure, why not.
func (a *Agent) EndUpgrade(ctx context.Context, failure string) error {
	return a.within(ctx, a.model.write, func(t *modelTx, r *record) error {
		if r.Agent.Upgrade != machine.UpgradePending {
			return nil
		}
		outcome, detail := "succeeded", "its agent is "+r.Agent.Version
		if r.Agent.Upgrade, r.Agent.UpgradeError = "", text.Line(failure); failure != "" {
			r.Agent.Upgrade, outcome, detail = machine.UpgradeFailed, string(machine.UpgradeFailed), r.Agent.UpgradeError
		}
		if err := t.log(r, "upgrade", outcome, detail); err != nil {
			return err
		}
		return t.save(r)
	})
}
