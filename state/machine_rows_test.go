package state

import (
	"database/sql"
	"database/sql/driver"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// fill gives every field of a value something other than its zero value.
func fill(t *testing.T, value reflect.Value) {
	switch value.Interface().(type) {
	case time.Time:
		value.Set(reflect.ValueOf(time.UnixMilli(1_700_000_000_123)))
		return
	case time.Duration:
		value.Set(reflect.ValueOf(1500 * time.Millisecond))
		return
	case constraints.Value:
		value.Set(reflect.ValueOf(constraints.Value{Cores: 2}))
		return
	}

	switch value.Kind() {
	case reflect.String:
		value.SetString("text")
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(7)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(t, value.Index(0))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("key"), reflect.ValueOf("text"))
	case reflect.Struct:
		for i := range value.NumField() {
			fill(t, value.Field(i))
		}
	default:
		t.Fatalf("teach this test to fill a %s", value.Type())
	}
}

func TestEveryFieldOfAMachineIsStored(t *testing.T) {
	var written machineRow
	fill(t, reflect.ValueOf(&written.Machine).Elem())

	var read machineRow
	targets := machineColumns.Targets(&read)
	for i, argument := range machineColumns.Arguments(&written) {
		stored, err := driver.DefaultParameterConverter.ConvertValue(argument)
		require.NoError(t, err)
		if scanner, ok := targets[i].(sql.Scanner); ok {
			require.NoError(t, scanner.Scan(stored))
		} else {
			*targets[i].(*string) = stored.(string)
		}
	}

	read.Agent.Joined = true // It follows from the hash of the agent's credential.
	assert.Equal(t, written.Machine, read.Machine, "a new field needs a line in bindMachineDetail")
}

func TestFieldsThatFollowFromAChangeAreDerived(t *testing.T) {
	before := time.UnixMilli(1_000_000)
	now := before.Add(time.Minute)

	// working returns a busy machine whose run has been up for a minute.
	working := func() *machineRow {
		m := &machineRow{agentHash: "hash"}
		m.Life = machine.Alive
		m.Instance = inventory.Instance{Status: instance.Running, Since: before}
		m.Agent = inventory.Agent{Status: machine.AgentStarted, Since: before, Joined: true, Upgrade: machine.UpgradePending}
		m.Run = inventory.Run{Status: machine.RunRunning}
		m.RunSince = before
		m.Busy = true
		m.WasBusy = true
		m.markStored()
		return m
	}

	t.Run("nothing has changed", func(t *testing.T) {
		m := working()
		m.deriveFields(now)
		assert.Equal(t, working(), m)
	})
	t.Run("the agent's credential is gone", func(t *testing.T) {
		m := working()
		m.agentHash = ""
		m.deriveFields(now)
		assert.False(t, m.Agent.Joined || m.Busy || m.WasBusy)
		assert.Empty(t, m.Agent.Upgrade)
		assert.Equal(t, machine.RunPending, m.Run.Status)
		assert.Equal(t, time.Minute, m.RunLasted)
		assert.Equal(t, now, m.RunSince)
	})
	t.Run("a machine that is off is not busy, and its removal is judged at once", func(t *testing.T) {
		m := working()
		m.Removal.Review = &inventory.Review{Next: now.Add(time.Hour)}
		m.Agent.Status = machine.AgentDown
		m.Instance.Status = instance.PoweredOff
		m.deriveFields(now)
		assert.False(t, m.Busy)
		assert.True(t, m.WasBusy)
		assert.Zero(t, m.Removal.Review.Next)
		assert.Equal(t, now, m.Instance.Since)
		assert.Equal(t, now, m.Agent.Since)
	})
	t.Run("a machine that was written off is whole again once its instance turns up", func(t *testing.T) {
		m := working()
		m.Removal = inventory.Removal{WrittenOff: true, Unasked: true}
		m.deriveFields(now)
		assert.Zero(t, m.Removal)
	})
}
