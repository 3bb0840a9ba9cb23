package provisioner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

var testNow = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return testNow.Add(-d) }

// A change makes an entry differ from that of a machine which has just been added.
type change func(*entry)

func newEntry(changes ...change) *entry {
	e := &entry{machineRecord: machineRecord{ID: "0", Life: machine.Alive}}
	for _, change := range changes {
		change(e)
	}
	return e
}

// attempted gives a machine an attempt that has ended just now, with an unknown outcome.
func attempted(e *entry) {
	e.Attempt.Token = "token"
	e.lastCall = testNow
}

func having(id instance.ID) change {
	return func(e *entry) {
		e.Attempt.Token = "token"
		e.Instance.ID = id
		e.Instance.Status = instance.Running
	}
}

func inPhase(p phase) change { return func(e *entry) { e.phase = p } }
func inPool(p string) change { return func(e *entry) { e.Pool = p } }

func instanceIs(status instance.Status) change {
	return func(e *entry) { e.Instance.Status = status }
}

func failedTries(count int, since time.Duration) change {
	return func(e *entry) { e.Tries = inventory.Tries{Failed: count, Last: ago(since)} }
}

func calledAgo(d time.Duration) change {
	return func(e *entry) { e.lastCall = ago(d) }
}

func dying(e *entry)     { e.Life = machine.Dying }
func dead(e *entry)      { e.Life = machine.Dead }
func replaced(e *entry)  { e.Removal.Replace = true }
func forced(e *entry)    { e.Removal.Force = true }
func joined(e *entry)    { e.agentJoined = true }
func spent(e *entry)     { e.tokenSpent = true }
func inherited(e *entry) { e.callInherited = true }

func TestAMachinesOwnZoneTakesThePlaceOfItsConstraintsZones(t *testing.T) {
	zonesAndTypes := machine.Spec{Constraints: constraints.Value{Zones: []string{"a"}, InstanceTypes: []string{"big"}}}
	onlyTypes := machine.Spec{Constraints: constraints.Value{InstanceTypes: []string{"big"}}}

	for _, test := range []struct {
		machine inventory.Machine
		want    *placementConstraints
	}{
		{},
		{machine: inventory.Machine{Zone: "b"}, want: &placementConstraints{zones: []string{"b"}}},
		{machine: inventory.Machine{Spec: onlyTypes}, want: &placementConstraints{instanceTypes: []string{"big"}}},
		{
			machine: inventory.Machine{Spec: zonesAndTypes},
			want:    &placementConstraints{zones: []string{"a"}, instanceTypes: []string{"big"}},
		},
		{
			machine: inventory.Machine{Spec: zonesAndTypes, Zone: "b"},
			want:    &placementConstraints{zones: []string{"b"}, instanceTypes: []string{"big"}},
		},
	} {
		assert.Equal(t, test.want, newMachineRecord(&test.machine).constraints)
	}
}

func TestAMachineIsInItsAttemptsZoneUntilTheCloudNamesAnother(t *testing.T) {
	e := newEntry()
	e.Attempt.Zone = "a"
	assert.Equal(t, "a", e.zone())

	e.Instance.Zone = "b"
	assert.Equal(t, "b", e.zone())
}

func TestTheTaskMayChangeItsMindOnlyWhileNothingIsInFlight(t *testing.T) {
	for _, p := range []phase{idle, awaitingList, queued} {
		assert.False(t, newEntry(inPhase(p)).inFlight(), p)
	}
	for _, p := range []phase{committing, prepared, starting, switchingPower, destroying} {
		assert.True(t, newEntry(inPhase(p)).inFlight(), p)
	}
}

func TestOnlyAnAttemptThatANewEntryFindsUnfinishedIsInherited(t *testing.T) {
	unfinished := &inventory.Machine{Attempt: inventory.Attempt{Token: "token"}}
	finished := &inventory.Machine{Attempt: unfinished.Attempt, Instance: inventory.Instance{ID: "i-1"}}
	isInherited := func(record *inventory.Machine, isNew bool) bool {
		e := &entry{}
		e.setRecord(record, isNew, testNow)
		return e.callInherited
	}

	assert.True(t, isInherited(unfinished, true))
	assert.False(t, isInherited(unfinished, false))
	assert.False(t, isInherited(finished, true))
}

func TestANewRecordMakesTheTaskForgetOnlyWhatItOutdates(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*inventory.Machine)
		forget func(*entry)
	}{
		"the same": {change: func(*inventory.Machine) {}, forget: func(*entry) {}},
		"another token": {
			change: func(m *inventory.Machine) { m.Attempt.Token = "next" },
			forget: func(e *entry) {
				e.listChecked = false
				e.tokenSpent = false
				e.changingZone = false
				e.idContested = false
				e.callTimedOut = false
				e.callInherited = false
				e.lastCall = testNow
				e.notBefore = time.Time{}
			},
		},
		"another instance": {
			change: func(m *inventory.Machine) { m.Instance.ID = "i-2" },
			forget: func(e *entry) {
				e.failedZones = nil
				e.destroyFailures = 0
			},
		},
		"a removal by force": {
			change: func(m *inventory.Machine) { m.Removal.Force = true },
			forget: func(e *entry) {
				e.notBefore = time.Time{}
				e.idChecked = false
				e.idReused = false
			},
		},
		"another try": {
			change: func(m *inventory.Machine) { m.Tries.Failed++ },
			forget: func(e *entry) { e.refusals = nil },
		},
	} {
		record := &inventory.Machine{Attempt: inventory.Attempt{Token: "token"}}
		e := entry{
			machineRecord:   newMachineRecord(record),
			listChecked:     true,
			tokenSpent:      true,
			changingZone:    true,
			callInherited:   true,
			callTimedOut:    true,
			idContested:     true,
			idChecked:       true,
			idReused:        true,
			lastCall:        ago(time.Hour),
			notBefore:       ago(time.Hour),
			destroyFailures: 2,
			failedZones:     []string{"a"},
			refusals:        &refusals{},
		}
		test.change(record)
		want := e
		want.machineRecord = newMachineRecord(record)
		test.forget(&want)

		e.setRecord(record, false, testNow)
		assert.Equal(t, want, e, name)
	}
}

func TestOnlyAnAgentThatHasJustStoppedVouchesForItsInstanceID(t *testing.T) {
	stopped := &inventory.Machine{Life: machine.Dead, Agent: inventory.Agent{Status: machine.AgentStopped}}

	e := newEntry(dying)
	e.setRecord(stopped, false, testNow)
	assert.True(t, e.idChecked)

	stopped.Removal.Force = true
	e.setRecord(stopped, false, testNow)
	assert.False(t, e.idChecked, "the agent stopped earlier")

	e = &entry{}
	e.setRecord(stopped, true, testNow)
	assert.False(t, e.idChecked, "nobody knows when the agent stopped")
}

func TestAnAbsenceIsTimedFromItsFirstSweep(t *testing.T) {
	e := newEntry()
	for minute, absences := range []int{0, 1, 2, 0, 0} {
		record := &inventory.Machine{Instance: inventory.Instance{Absences: absences}}
		e.setRecord(record, false, testNow.Add(time.Duration(minute)*time.Minute))
	}
	assert.Equal(t, testNow.Add(time.Minute), e.absentSince)
}
