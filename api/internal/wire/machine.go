package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
)

// Users get a machine as the message Machine. Agents get it as the message Record, which contains a
// Machine. To carry a new field of inventory.Machine, add it to one of those messages, and add one
// line here:
//
//   - to copyUserFields, if users are to see it. Agents then get it too.
//   - to copyAgentFields, if only agents need it.
//
// A test fails for a field that is in neither, until the test lists it as staying in the controller.

// copyUserFields lists the fields that both users and agents get.
func copyUserFields(d direction, m *inventory.Machine, message *croftv1.Machine) {
	copyString(d, &m.ID, &message.Id)
	copyAsIs(d, &m.Name, &message.Name)
	copyString(d, &m.Life, &message.Life)
	copyTime(d, &m.Created, &message.Created)
	copyWith(d, &m.Constraints, &message.Constraints, constraints.Value.String, decodeKnownConstraints)
	copyAsIs(d, &m.Base, &message.Base)
	copyStringMap(d, &m.Settings, &message.Settings)
	copyOptional(d, &m.Enlisted, &message.Enlisted)
	copyAsIs(d, &m.Busy, &message.Busy)
	copyWith(d, &m.Run, &message.Run, encodeRun, decodeRun)

	agent := nested(d, &message.Agent)
	copyString(d, &m.Agent.Status, &agent.Status)
	copyAsIs(d, &m.Agent.Message, &agent.Message)
	copyTime(d, &m.Agent.Since, &agent.Since)
	copyAsIs(d, &m.Agent.Version, &agent.Version)
	copyOptionalString(d, &m.Agent.Upgrade, &agent.Upgrade)

	cloudInstance := nested(d, &message.Instance)
	copyString(d, &m.Instance.ID, &cloudInstance.Id)
	copyString(d, &m.Instance.Status, &cloudInstance.Status)
	copyAsIs(d, &m.Instance.Message, &cloudInstance.Message)
	copyTime(d, &m.Instance.Since, &cloudInstance.Since)
	copyAsIs(d, &m.Instance.Zone, &cloudInstance.Zone)
	copyAsIs(d, &m.Instance.Addresses, &cloudInstance.Addresses)
	copyOptionalString(d, &m.Instance.Image, &cloudInstance.Image)
}

// copyAgentFields lists the fields that only agents get.
func copyAgentFields(d direction, m *inventory.Machine, record *croftv1.Record) {
	copyAsIs(d, &m.Zone, &record.Zone)
	copyAsIs(d, &m.Revision, &record.Revision)
	copyAsIs(d, &m.WasBusy, &record.WasBusy)
	copyAsIs(d, &m.InUse, &record.InUse)
	copyInt(d, (*int)(&m.Agent.Level), &record.AgentLevel)
	copyAsIs(d, &m.Power.HaltWanted, &record.Halt)
	copyAsIs(d, &m.Power.KeepOff, &record.KeepOff)
	copyWith(d, &m.Attempt, &record.Attempt, encodeAttempt, decodeAttempt)
	copyInt(d, &m.Tries.Failed, &record.FailedTries)
	copyWith(d, &m.Tries.Last, &record.FailedAgo, encodeAsAge, decodeFromAge)

	copyAsIs(d, &m.Agent.Joined, &record.Joined)

	copyAsIs(d, &m.Instance.Listed, &record.Listed)
	copyInt(d, &m.Instance.Absences, &record.Absences)
	copyAsIs(d, &m.Instance.BootWanted, &record.Wake)

	copyTime(d, &m.Removal.Since, &record.RemovalSince)
	copyAsIs(d, &m.Removal.Force, &record.Force)
	copyAsIs(d, &m.Removal.Keep, &record.Keep)
	copyAsIs(d, &m.Removal.Replace, &record.Replace)
}

// EncodeMachine converts what users see of a machine.
func EncodeMachine(m *inventory.Machine) *croftv1.Machine {
	message := &croftv1.Machine{}
	copyUserFields(toMessage, m, message)

	// The remaining fields of the message are derived, or are shown only for some machines.
	host := m.ID.Host()
	message.Host = Optional(string(host))
	message.Stack = Optional(m.Stack)
	message.Instance.Absent = m.Instance.Absences > 0
	if m.Pool != "" {
		message.Index = new(int32(m.Membership.Index))
	}
	if host == "" {
		// Users see a pool only on its hosts, and not on their containers.
		message.Pool = Optional(m.Pool)
	}
	return message
}

// EncodeRecord converts what agents need of a machine: of their own, or of one of their containers.
func EncodeRecord(m inventory.Machine) *croftv1.Record {
	record := &croftv1.Record{Machine: EncodeMachine(&m)}
	copyAgentFields(toMessage, &m, record)
	// Unlike users, agents need the pool of a container too.
	record.Machine.Pool = new(m.Pool)
	return record
}

// DecodeRecord is the reverse of EncodeRecord.
func DecodeRecord(record *croftv1.Record) inventory.Machine {
	var m inventory.Machine
	if record == nil {
		return m
	}
	message := nested(fromMessage, &record.Machine)
	copyUserFields(fromMessage, &m, message)
	copyAgentFields(fromMessage, &m, record)
	m.Pool = message.GetPool()
	m.Membership.Index = int(message.GetIndex())
	return m
}

// encodeAsAge converts a time to how long ago it was, since a host's clock may differ from the
// controller's. The zero time gives nil.
func encodeAsAge(t time.Time) *durationpb.Duration {
	if t.IsZero() {
		return nil
	}
	return durationpb.New(time.Since(t))
}

func decodeFromAge(age *durationpb.Duration) time.Time {
	if age == nil {
		return time.Time{}
	}
	return time.Now().Add(-age.AsDuration())
}

func encodeAttempt(attempt inventory.Attempt) *croftv1.Attempt {
	return &croftv1.Attempt{Token: string(attempt.Token), Zone: attempt.Zone, InstanceType: attempt.InstanceType}
}

func decodeAttempt(attempt *croftv1.Attempt) inventory.Attempt {
	return inventory.Attempt{
		Token:        instance.Token(attempt.GetToken()),
		Zone:         attempt.GetZone(),
		InstanceType: attempt.GetInstanceType(),
	}
}
