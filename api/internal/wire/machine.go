package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// EncodeMachine converts what users see of a machine.
func EncodeMachine(m *inventory.Machine) *croftv1.Machine {
	out := &croftv1.Machine{
		Id: string(m.ID), Name: m.Name, Life: string(m.Life), Created: EncodeTime(m.Created),
		Constraints: m.Constraints.String(), Base: m.Base, Settings: m.Settings, Busy: m.Busy, Run: EncodeRun(m.Run),
		Agent: &croftv1.Agent{
			Status: string(m.Agent.Status), Message: m.Agent.Message, Since: EncodeTime(m.Agent.Since), Version: m.Agent.Version,
		},
		Instance: &croftv1.Instance{
			Id: string(m.Instance.ID), Status: string(m.Instance.Status), Message: m.Instance.Message, Zone: m.Instance.Zone,
			Addresses: m.Instance.Addresses, Since: EncodeTime(m.Instance.Since), Absent: m.Instance.Absences > 0,
		},
	}
	if host := m.ID.Host(); host != "" {
		out.Host = new(string(host))
	} else if m.Pool != "" {
		out.Pool = new(m.Pool)
	}
	if m.Pool != "" {
		out.Index = new(int32(m.Place.Index))
	}
	if m.Stack != "" {
		out.Stack = new(m.Stack)
	}
	if m.Agent.Upgrade != "" {
		out.Agent.Upgrade = new(string(m.Agent.Upgrade))
	}
	if m.Enlisted {
		out.Enlisted = new(true)
	}
	return out
}

// EncodeRecord converts all of a machine.
func EncodeRecord(m inventory.Machine) *croftv1.Record {
	out := &croftv1.Record{
		Machine: EncodeMachine(&m), Zone: m.Zone, Revision: m.Revision, Attempt: encodeAttempt(m.Attempt),
		FailedTries: int32(m.Tries.Failed), Listed: m.Instance.Listed, Absences: int32(m.Instance.Absences), Joined: m.Agent.Joined,
		RemovalSince: EncodeTime(m.Removal.Since), Force: m.Removal.Force, Keep: m.Removal.Keep, Replace: m.Removal.Replace,
		Wake: m.Instance.Wake, WasBusy: m.WasBusy,
	}
	out.Machine.Pool = new(m.Pool)
	if !m.Tries.Last.IsZero() {
		out.FailedAgo = durationpb.New(time.Since(m.Tries.Last))
	}
	return out
}

// DecodeRecord converts all of a machine.
func DecodeRecord(r *croftv1.Record) inventory.Machine {
	m, in, agent := r.GetMachine(), r.GetMachine().GetInstance(), r.GetMachine().GetAgent()
	out := inventory.Machine{
		ID: machine.ID(m.GetId()), Name: m.GetName(), Pool: m.GetPool(), Enlisted: m.GetEnlisted(), Spec: knownSpec(m), Zone: r.GetZone(),
		Life: machine.Life(m.GetLife()), Created: DecodeTime(m.GetCreated()), Revision: r.GetRevision(),
		Place: inventory.Membership{Index: int(m.GetIndex())}, Run: DecodeRun(m.GetRun()), Busy: m.GetBusy(), WasBusy: r.GetWasBusy(),
		Attempt: decodeAttempt(r.GetAttempt()), Tries: inventory.Tries{Failed: int(r.GetFailedTries())},
		Instance: inventory.Instance{
			ID: instance.ID(in.GetId()), Status: instance.Status(in.GetStatus()), Message: in.GetMessage(), Since: DecodeTime(in.GetSince()),
			Zone: in.GetZone(), Addresses: in.GetAddresses(), Listed: r.GetListed(), Absences: int(r.GetAbsences()), Wake: r.GetWake(),
		},
		Agent: inventory.Agent{
			Status: machine.AgentStatus(agent.GetStatus()), Message: agent.GetMessage(), Since: DecodeTime(agent.GetSince()),
			Version: agent.GetVersion(), Joined: r.GetJoined(), Upgrade: machine.UpgradeStatus(agent.GetUpgrade()),
		},
		Removal: inventory.Removal{Since: DecodeTime(r.GetRemovalSince()), Force: r.GetForce(), Keep: r.GetKeep(), Replace: r.GetReplace()},
	}
	if r.GetFailedAgo() != nil {
		out.Tries.Last = time.Now().Add(-r.GetFailedAgo().AsDuration())
	}
	return out
}

func encodeAttempt(a inventory.Attempt) *croftv1.Attempt {
	return &croftv1.Attempt{Token: string(a.Token), Zone: a.Zone, InstanceType: a.InstanceType}
}

func decodeAttempt(a *croftv1.Attempt) inventory.Attempt {
	return inventory.Attempt{Token: instance.Token(a.GetToken()), Zone: a.GetZone(), InstanceType: a.GetInstanceType()}
}

func encodeInstance(in instance.Instance) *croftv1.CloudInstance {
	return &croftv1.CloudInstance{Id: string(in.ID), Power: int32(in.Power), Zone: in.Zone, Addresses: in.Addresses, Note: in.Note}
}

func decodeInstance(in *croftv1.CloudInstance) instance.Instance {
	return instance.Instance{
		ID: instance.ID(in.GetId()), Power: instance.Power(in.GetPower()), Zone: in.GetZone(), Addresses: in.GetAddresses(), Note: in.GetNote(),
	}
}
