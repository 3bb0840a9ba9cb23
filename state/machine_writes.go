package state

import (
	"cmp"
	"strings"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// This file has the statements that insert, update and delete a machine's whole row. Each also
// writes the machine's history, and tells its watchers.

var (
	insertMachineSQL = `INSERT INTO machines (model, owner, ` + machineColumns.Names() + `)
		VALUES ($1, $2, ` + machineColumns.Parameters(3) + `)`

	updateMachineSQL = `UPDATE machines SET ` + changingMachineColumns.Assignment(3) + ` WHERE model = $1 AND id = $2`

	updateMachineAndInstanceSQL = `UPDATE machines SET instance = $3, ` + changingMachineColumns.Assignment(4) + `
		WHERE model = $1 AND id = $2`
)

// hostNameReplacer replaces the characters of ids and names that no host name may have.
var hostNameReplacer = strings.NewReplacer("/", "-", "_", "-")

// insertMachine records a new machine that waits for its instance. It gives the machine a name if
// it has none.
func (t *modelTx) insertMachine(added inventory.Machine) error {
	m := &machineRow{Machine: added}
	if t.actor != nil {
		m.meter.addedBy = t.actor.Token.Name
	}
	return t.insertMachineRow(m)
}

func (t *modelTx) insertMachineRow(m *machineRow) error {
	if m.Name == "" {
		m.Name = t.hostName(cmp.Or(m.Pool, "machine"), m.ID)
	}
	m.Life = machine.Alive
	m.Created = t.Now()
	m.Instance = inventory.Instance{Status: instance.Pending, Since: t.Now()}
	m.Agent = inventory.Agent{Status: machine.AgentPending, Since: t.Now()}

	t.notifyMachineChanged(m)
	t.notifyLifeChanged(m)
	return t.Exec(insertMachineSQL, machineColumns.Arguments(m, string(t.UUID), string(m.Owner()))...)
}

// hostName returns a name such as "web-3-9f2c". The machine's id makes it unique in the model, and
// the start of the model's UUID tells models apart.
func (t *modelTx) hostName(prefix string, id machine.ID) string {
	name := prefix + "-" + string(id) + "-" + string(t.UUID[:4])
	return strings.ToLower(hostNameReplacer.Replace(name))
}

// saveMachine writes a row that has changed.
func (t *modelTx) saveMachine(m *machineRow) error {
	m.Revision++
	m.deriveFields(t.Now())
	if err := t.logStatusChanges(m); err != nil {
		return err
	}
	if err := t.trackFirstStart(m); err != nil {
		return err
	}
	if err := t.runMeter(m); err != nil {
		return err
	}

	t.notifyMachineChanged(m)
	if m.Life != m.before.life {
		t.notifyLifeChanged(m)
	}
	if m.Pool != "" && m.health() != m.before.health {
		t.notifyModel(poolsTopic, m.Pool)
	}

	if m.scalerView() != m.before.scalerView {
		t.notifyModel(runnersTopic)
	}

	t.moveZoneCount(m.Pool, m.before.countedZone, m.countedZone())

	// The instance of a declared machine may have been cleared since its row was read, by
	// recordDeclaredInstance. So that column is always written for such a machine.
	writesInstance := m.Instance.ID != m.before.instance.ID || m.Stack != ""
	m.markStored()
	if writesInstance {
		return t.Exec(updateMachineAndInstanceSQL,
			changingMachineColumns.Arguments(m, string(t.UUID), string(m.ID), string(m.Instance.ID))...)
	}
	return t.Exec(updateMachineSQL, changingMachineColumns.Arguments(m, string(t.UUID), string(m.ID))...)
}

// deleteMachine deletes a row. The message ends the machine's history, which stays for a while.
func (t *modelTx) deleteMachine(m *machineRow, message string) error {
	m.deleted = true
	t.moveZoneCount(m.Pool, m.before.countedZone, "")
	t.notifyMachineChanged(m)
	t.notifyLifeChanged(m)
	if err := t.logRemoval(m, message); err != nil {
		return err
	}
	if err := t.orphanRunnerOf(m); err != nil {
		return err
	}
	if err := t.closeMeter(m); err != nil {
		return err
	}
	if err := t.releaseClaimOf(m); err != nil {
		return err
	}
	if len(m.volumes) > 0 || m.WasClaimed() {
		if err := t.giveUpVolumesOf(m); err != nil {
			return err
		}
	}
	return t.Exec(`DELETE FROM machines WHERE model = $1 AND id = $2`, t.UUID, m.ID)
}

// notifyMachineChanged tells those who watch the machine itself.
func (t *modelTx) notifyMachineChanged(m *machineRow) {
	delete(t.prefetched, m.ID)

	id := string(m.ID)
	t.notifyModel(machinesTopic, id)
	t.Notify(scopedTopicOf(t.UUID, selfTopic, m.ID))
	if m != t.returnedToProvisioner {
		t.Notify(scopedTopicOf(t.UUID, ownedTopic, m.Owner()), id)
	}
	if m.isContainer() {
		t.Notify(scopedTopicOf(t.UUID, containersTopic, m.ID.Host()), id)
	}
}

// notifyLifeChanged tells a machine's host and its pool that it has come, has gone, or has another Life.
func (t *modelTx) notifyLifeChanged(m *machineRow) {
	if m.isContainer() {
		t.Notify(scopedTopicOf(t.UUID, selfTopic, m.ID.Host()))
	}
	if m.Pool != "" {
		t.notifyModel(poolsTopic, m.Pool)
	}
}

// orphanRunnerOf leaves the runner of a machine that is being deleted for the scaler to remove.
func (t *modelTx) orphanRunnerOf(m *machineRow) error {
	if !m.HasRunner() {
		return nil
	}
	t.notifyModel(runnersTopic)
	if !m.HadUnknownJob() {
		return nil
	}
	return t.Exec(`UPDATE runners SET job_unknown = TRUE WHERE model = $1 AND machine = $2`, t.UUID, m.ID)
}

// releaseClaimOf is for a machine whose row is deleted. It lets the claim's next machine start.
func (t *modelTx) releaseClaimOf(m *machineRow) error {
	if !m.WasClaimed() {
		return nil
	}

	// Every removal has ended the claim by now. Should one ever forget to, no user loses a volume by it.
	m.keepsVolumes = true
	if err := t.endClaimOf(m); err != nil {
		return err
	}

	unstarted, err := t.machineRowsWhere(inPool+` AND instance_status = $3`, m.Pool, instance.Pending)
	if err != nil {
		return err
	}
	for _, next := range unstarted {
		if next.Awaits != m.ID {
			continue
		}
		next.Awaits = m.Awaits
		if err := t.saveMachine(next); err != nil {
			return err
		}
	}
	return nil
}
