package state

import (
	"fmt"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// releaseInstance lets go of the instance of a dead machine, or of a machine that is to get another.
// It either finishes that at once, or commits to a destroy by naming the instance in the result.
//
// This is the only way to the destroy of a machine's instance. No other machine can hold that
// instance, since acquireInstanceID sees to that.
func (t *provisionerTx) releaseInstance(m *machineRow, change provision.Release, result *provision.Result) error {
	dead := m.Life == machine.Dead
	if !dead && !m.Removal.Replace {
		return nil
	}
	if dead && m.Instance.ID == "" {
		return t.removeWithUnnamedInstance(m)
	}

	contested, err := t.isInstanceIDContested(m.Instance.ID)
	if err != nil {
		return err
	}
	if contested || change.ReusedID == m.Instance.ID {
		return t.forgetReusedInstance(m)
	}
	if m.Removal.Keep {
		return t.removeKeepingInstance(m, "it was removed with --keep-instance")
	}
	if t.keepsInstanceOf(m) {
		return t.removeKeepingInstance(m, fmt.Sprintf("it was removed in harvest mode %s", t.Config.HarvestMode))
	}

	verdict, err := t.judgeDestroy(m)
	if err != nil {
		return err
	}
	switch verdict.Action {
	case safeguard.Keep:
		return t.removeKeepingInstance(m, verdict.Reason)
	case safeguard.Destroy:
		result.Destroy = []instance.ID{m.Instance.ID}
		return t.markDestroying(m)
	default:
		return nil
	}
}

// judgeDestroy asks the rule of destroying about an instance on which no work is left.
func (t *provisionerTx) judgeDestroy(m *machineRow) (safeguard.Verdict, error) {
	facts := safeguard.Removal{Brakes: t.brakes(), Asked: !m.Removal.Unasked, Work: safeguard.NoWork}

	// Once a destroy has been ordered, it is too late to keep the instance for its containers.
	if m.Instance.Status != instance.Destroying {
		kept, err := t.keptContainersOf(m)
		if err != nil {
			return safeguard.Verdict{}, err
		}
		facts.Kept = kept.notGivenUp(m)
	}
	return safeguard.JudgeRemoval(facts), nil
}

func (t *provisionerTx) markDestroying(m *machineRow) error {
	if m.Instance.Status == instance.Destroying {
		return nil // The message of the destroy that failed stays.
	}
	m.setInstanceStatus(instance.Destroying, "")
	return t.saveMachine(m)
}

// removeWithUnnamedInstance removes a dead machine whose instance, if it has one, the cloud has
// never named. A sweep finds that instance by its token, and spares it if it holds a kept container.
func (t *provisionerTx) removeWithUnnamedInstance(m *machineRow) error {
	kept, err := t.keptContainersOf(m)
	if err != nil {
		return err
	}
	if len(kept.notGivenUp(m)) > 0 {
		m.Removal.Keep = true
	}
	return t.removeWithoutInstance(m, "")
}

// recordDestroy stores the end of a destroy that releaseInstance ordered.
func (t *provisionerTx) recordDestroy(m *machineRow, change provision.Destroyed) error {
	if m.Instance.ID != change.Instance || m.Instance.Status != instance.Destroying {
		return nil
	}
	dead := m.Life == machine.Dead
	succeeded := change.Error == ""
	switch {
	case succeeded && dead:
		return t.removeWithoutInstance(m, fmt.Sprintf("instance %s was destroyed", m.Instance.ID))
	case succeeded:
		return t.resetMachine(m)
	case dead && m.Removal.Force:
		return t.removeKeepingInstance(m, text.Line("it could not be destroyed: "+change.Error))
	default:
		// The provisioner tries again.
		m.setInstanceStatus(instance.Destroying, text.Line(change.Error))
		return t.saveMachine(m)
	}
}

// recordLooseDestroy stores the end of a destroy that a sweep ordered, for an entry of the ledger.
func (t *provisionerTx) recordLooseDestroy(change provision.Destroyed) error {
	entry, err := t.findLedgerEntry(t.owner, change.Instance)
	if err != nil || entry == nil {
		return err
	}
	if change.Error != "" {
		return t.recordFailedLooseDestroy(*entry, change.Error)
	}

	if entry.Kind == harvest.Kept {
		// The instance's token is remembered as retired. So if the cloud has accepted the destroy
		// and does not carry it out, a sweep finds a leftover, and destroys it again.
		err := t.Exec(`INSERT INTO attempts (token, model, owner, machine, retired)
			SELECT $3, model, owner, $4, swept FROM owners WHERE model = $1 AND owner = $2 ON CONFLICT DO NOTHING`,
			t.UUID, t.owner, entry.token, entry.Machine)
		if err != nil {
			return err
		}
	}
	if err := t.deleteLedgerEntry(t.owner, entry.Instance); err != nil {
		return err
	}

	// With the last instance of a host that was kept, the host's containers have ended too.
	hostRemains, err := store.Value[bool](t, `SELECT EXISTS (SELECT 1 FROM machines WHERE model = $1 AND id = $2)
		OR EXISTS (SELECT 1 FROM ledger WHERE model = $1 AND machine = $2 AND kind = $3)`,
		t.UUID, entry.Machine, harvest.Kept)
	if err != nil || hostRemains {
		return err
	}
	return t.deleteOwnersOn(entry.Machine)
}

// recordFailedLooseDestroy shows the cause in the ledger. A user's order is used up by the failure.
func (t *provisionerTx) recordFailedLooseDestroy(entry ledgerEntry, cause string) error {
	message := text.Line("it could not be destroyed: " + cause)
	if !entry.Requested && entry.Message == message {
		return nil
	}
	entry.Requested = false
	entry.Message = message
	return t.saveLedgerEntry(entry)
}
