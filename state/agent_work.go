package state

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// Self returns the agent's machine, with all that the agent needs to know to look after it.
func (a *Agent) Self(ctx context.Context) (provision.Self, error) {
	var self provision.Self
	err := a.read(ctx, func(t *modelTx, m *machineRow) error {
		self.Machine = m.Machine
		self.Uninstall = m.Enlisted && !t.keepsInstanceOf(m)

		owners, err := store.Values[machine.Owner](t, `SELECT owner FROM owners WHERE model = $1 AND host = $2`, t.UUID, m.ID)
		if err != nil {
			return err
		}
		for _, owner := range owners {
			self.ContainerTypes = append(self.ContainerTypes, owner.ContainerType())
		}
		self.Containers, err = t.countContainersOf(m.ID)
		if err != nil {
			return err
		}
		self.Instructions, err = t.instructionsFor(m)
		return err
	})
	return self, err
}

// instructionsFor returns what a machine is told of its work.
func (t *modelTx) instructionsFor(m *machineRow) (work.Instructions, error) {
	instructions := work.Instructions{Model: t.Name}
	if m.Pool == "" {
		return instructions, nil
	}
	summary, err := t.recipeSummaryOf(m.Pool, m.Membership.Definition)
	if err != nil {
		return work.Instructions{}, err
	}
	instructions.Scripted = !summary.blank
	instructions.AwaitsBoot = m.AwaitsBoot() && instructions.Scripted
	instructions.PoweringOff = m.IsStopped()
	instructions.RunPolicy, err = summary.runPolicy()
	if err != nil {
		return work.Instructions{}, err
	}
	if m.HasRunner() {
		// Its pool may have lost its forge since, and a runner still cannot start twice.
		instructions.OnExit = work.Replace
	}
	if m.Life != machine.Dying {
		return instructions, nil
	}

	// The controller keeps the time that a busy machine has left, since only it knows when it was
	// frozen. That time does not run out while the brakes hold the removal.
	instructions.BusyTimeLeft = max(0, instructions.BusyTimeout-t.removalWaited(m))
	if m.Runner.JobEnded || m.WasClaimed() {
		instructions.BusyTimeLeft = 0
	}
	if t.brakesHold(!m.Removal.Unasked) {
		instructions.BusyTimeLeft = option.Never
	}

	host, err := t.hostOf(m)
	if err != nil {
		return work.Instructions{}, err
	}
	if host != nil && host.WasClaimed() && host.Life != machine.Alive && !t.brakesHold(!m.Removal.Unasked) {
		instructions.BusyTimeLeft = 0
	}
	instructions.HostBusy = host != nil && host.Life == machine.Dying && host.HasJob()
	instructions.AwaitsRunner = m.AwaitsRunner()
	return instructions, nil
}

// Kit returns the recipe of the agent's machine, with the keys of its credentials. If a credential
// can no longer be given, the kit has no keys, and says why.
func (a *Agent) Kit(ctx context.Context, withFiles bool) (work.Kit, error) {
	var kit work.Kit
	err := a.read(ctx, func(t *modelTx, m *machineRow) error {
		var err error
		kit, err = t.kitFor(m)
		return err
	})
	if !withFiles {
		kit.Files = nil
	}
	return kit, err
}

func (t *modelTx) kitFor(m *machineRow) (work.Kit, error) {
	if m.Pool == "" {
		return work.Kit{}, nil
	}
	recipe, err := t.recipeOf(m.Pool, m.Membership.Definition)
	if err != nil {
		return work.Kit{}, err
	}
	masked, err := t.secretsToMask(recipe, m.Created)
	if err != nil {
		return work.Kit{}, err
	}
	kit := work.Kit{Recipe: recipe, Masked: masked}

	keys, err := t.credentialKeysFor(recipe)
	if isDatabaseError(err) {
		return work.Kit{}, err
	}
	if err != nil {
		kit.Withheld = err.Error()
	}
	kit.Secrets = keys.run
	kit.SetupSecrets = keys.setup
	kit.UsersVolumes, err = t.pathsOfOwnVolumes(m)
	if err != nil {
		return work.Kit{}, err
	}
	if err := t.addRunnerToKit(m, &kit); err != nil {
		return work.Kit{}, err
	}
	return kit, nil
}

// secretsToMask returns what a machine must mask in its log. Those are the sensitive outputs in its
// env, the values of its recipe's credentials, and the values that these have had since the machine was
// created. A machine has no use for older values, and so never gets them.
func (t *modelTx) secretsToMask(recipe work.Recipe, created time.Time) ([]string, error) {
	var secrets []string
	for _, name := range recipe.SecretEnv {
		secrets = append(secrets, recipe.Env[name])
		secrets = append(secrets, template.SecretsIn(json.RawMessage(recipe.Env[name]))...)
	}
	for _, name := range slices.Concat(recipe.Credentials, recipe.SetupCredentials) {
		err := t.checkGranted(name)
		if errors.Is(err, errNotGranted) {
			continue
		}
		if err != nil {
			return nil, err
		}

		credential, err := t.credentialNamed(name)
		if err != nil {
			return nil, err
		}
		present, plain := credential.secrets.Split(credential.plainKeys)
		secrets = append(secrets, present...)
		secrets = append(secrets, credential.former.Since(created, plain)...)
	}
	return sortedUnique(secrets), nil
}
