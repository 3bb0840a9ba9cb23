package wire_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
)

// clearFieldsThatAgentsDoNotGet lists the fields of a machine that are left out on purpose.
func clearFieldsThatAgentsDoNotGet(m *inventory.Machine) {
	m.Stack = "" // Users see this one.
	m.Membership = inventory.Membership{Index: m.Membership.Index}
	m.RunSince = time.Time{}
	m.RunLasted = 0
	m.BusyUntil = time.Time{}
	m.UsedUntil = time.Time{}
	m.Holder = inventory.Holder{}
	m.Awaits = ""
	m.Power = inventory.Power{HaltWanted: m.Power.HaltWanted, KeepOff: m.Power.KeepOff}
	m.Runner = inventory.Runner{}
	m.Agent.UpgradeError = ""
	m.Instance.Progress = ""
	m.Instance.BootAsked = false
	m.Instance.Booted = time.Time{}
	m.Removal.Unasked = false
	m.Removal.WrittenOff = false
	m.Removal.Ends = nil
	m.Removal.Review = nil
}

func TestEveryFieldOfAMachineIsCarriedOrLeftOutOnPurpose(t *testing.T) {
	// One time is sent as an age, which is exact only while the clock stands still.
	synctest.Test(t, func(t *testing.T) {
		want := filled[inventory.Machine](t)
		got := wire.DecodeRecord(overTheWire(t, wire.EncodeRecord(want)))
		got.Tries.Last = got.Tries.Last.UTC()

		clearFieldsThatAgentsDoNotGet(&want)
		assert.Equal(t, want, got,
			"add a new field to copyUserFields, to copyAgentFields, or to clearFieldsThatAgentsDoNotGet")
	})
}

func TestAnEmptyRecordIsAnEmptyMachine(t *testing.T) {
	assert.Zero(t, wire.DecodeRecord(nil))
	assert.Zero(t, wire.DecodeRecord(&croftv1.Record{}))
	assert.Zero(t, wire.DecodeRecord(wire.EncodeRecord(inventory.Machine{})))
}

func TestUsersSeeOnlyTheOptionalFieldsThatApply(t *testing.T) {
	plain := wire.EncodeMachine(&inventory.Machine{ID: "0"})
	for _, field := range []any{plain.Host, plain.Pool, plain.Index, plain.Stack, plain.Enlisted, plain.Run} {
		assert.Nil(t, field)
	}
	assert.Nil(t, plain.GetAgent().Upgrade)
	assert.False(t, plain.GetInstance().GetAbsent())

	host := wire.EncodeMachine(&inventory.Machine{ID: "0", Pool: "web", Instance: inventory.Instance{Absences: 1}})
	assert.Equal(t, new("web"), host.Pool)
	assert.Equal(t, new(int32(0)), host.Index, "an index of 0 is shown")
	assert.True(t, host.GetInstance().GetAbsent())

	assert.Equal(t, "net", wire.EncodeMachine(&inventory.Machine{ID: "0", Stack: "net"}).GetStack())
}

func TestOnlyAgentsGetThePoolOfAContainer(t *testing.T) {
	container := inventory.Machine{ID: "0/oci/1", Pool: "web"}
	shown := wire.EncodeMachine(&container)
	assert.Equal(t, "0", shown.GetHost())
	assert.Nil(t, shown.Pool)
	assert.Equal(t, "web", wire.DecodeRecord(wire.EncodeRecord(container)).Pool)
}

func TestAFailureIsAsLongAgoOnTheHostAsOnTheController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		record := wire.EncodeRecord(inventory.Machine{Tries: inventory.Tries{Last: time.Now().Add(-time.Minute)}})
		time.Sleep(time.Hour) // The host's clock is an hour ahead.
		assert.Equal(t, time.Minute, time.Since(wire.DecodeRecord(record).Tries.Last))
	})
}
