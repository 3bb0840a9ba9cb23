package provisioner

import (
	"unique"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// A machineRecord is the part of an inventory.Machine that the task needs. Its capitalised fields
// mean the same as there. With many machines these records are most of a controller's memory, so
// they are kept small.
type machineRecord struct {
	ID       machine.ID
	Pool     string
	Life     machine.Life
	Attempt  inventory.Attempt
	Tries    inventory.Tries
	Instance instanceRecord

	// constraints is nil for a machine that may go anywhere. Read it with placementConstraints.
	constraints *placementConstraints

	Removal removalRecord

	// agentJoined is set while an agent holds a credential for the machine's current token.
	agentJoined bool

	// agentStopped is set once the agent has finished its part of a removal.
	agentStopped bool
}

// An instanceRecord is the part of an inventory.Instance that the task needs.
type instanceRecord struct {
	ID         instance.ID
	Status     instance.Status
	Message    string
	Zone       string
	Addresses  []string
	HasImage   bool
	Absences   int
	Listed     bool
	BootWanted bool

	// HaltWanted and KeepOff are those of the machine's Power.
	HaltWanted, KeepOff bool
}

// A removalRecord is the part of an inventory.Removal that the task needs.
type removalRecord struct {
	Force, Keep, Replace bool
}

func newMachineRecord(m *inventory.Machine) machineRecord {
	return machineRecord{
		ID:   m.ID,
		Pool: intern(m.Pool),
		Life: intern(m.Life),
		Attempt: inventory.Attempt{
			Token:        m.Attempt.Token,
			Zone:         intern(m.Attempt.Zone),
			InstanceType: intern(m.Attempt.InstanceType),
		},
		Tries: m.Tries,
		Instance: instanceRecord{
			ID:         m.Instance.ID,
			Status:     intern(m.Instance.Status),
			Message:    m.Instance.Message,
			Zone:       intern(m.Instance.Zone),
			Addresses:  m.Instance.Addresses,
			HasImage:   m.Instance.Image != "",
			Absences:   m.Instance.Absences,
			Listed:     m.Instance.Listed,
			BootWanted: m.Instance.BootWanted,
			HaltWanted: m.Power.HaltWanted,
			KeepOff:    m.Power.KeepOff,
		},
		constraints:  placementConstraintsOf(m),
		Removal:      removalRecord{Force: m.Removal.Force, Keep: m.Removal.Keep, Replace: m.Removal.Replace},
		agentJoined:  m.Agent.Joined,
		agentStopped: m.Agent.Status == machine.AgentStopped,
	}
}

// placementConstraintsOf returns nil for a machine that may go anywhere. A machine's own zone
// takes the place of the zones in its constraints.
func placementConstraintsOf(m *inventory.Machine) *placementConstraints {
	zones := m.Constraints.Zones
	if m.Zone != "" {
		zones = []string{m.Zone}
	}
	if len(zones) == 0 && len(m.Constraints.InstanceTypes) == 0 {
		return nil
	}
	return &placementConstraints{zones: zones, instanceTypes: m.Constraints.InstanceTypes}
}

// intern returns a shared copy of a string that many machines have, so that it takes memory, and
// the garbage collector's time, only once.
func intern[S ~string](s S) S {
	if s == "" {
		return s
	}
	return S(unique.Make(string(s)).Value())
}

// uncertain reports whether the machine's attempt may have made an instance that is not recorded.
func (r *machineRecord) uncertain() bool {
	return r.Attempt.Token != "" && r.Instance.ID == ""
}

// instanceMustGo reports whether the machine is dead, or is to start anew on another instance.
func (r *machineRecord) instanceMustGo() bool {
	return r.Life == machine.Dead || r.Removal.Replace
}

// owns reports whether a listed instance was started for the machine's current attempt. The id
// alone does not show that, since a cloud may give an id to another instance.
func (r *machineRecord) owns(listed instance.Instance) bool {
	return listed.Tags.Token() == r.Attempt.Token
}

// zone returns the zone of the machine's instance, or else the zone of its attempt.
func (r *machineRecord) zone() string {
	if r.Instance.Zone != "" {
		return r.Instance.Zone
	}
	return r.Attempt.Zone
}

func (r *machineRecord) placementConstraints() placementConstraints {
	if r.constraints == nil {
		return placementConstraints{}
	}
	return *r.constraints
}
