package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// NewMachines asks for machines, or for containers if the placement has a container type.
type NewMachines struct {
	Count     int
	Placement machine.Placement
	machine.Spec
}

func (n NewMachines) validate() error {
	if n.Count < 1 || n.Count > MaxBatch {
		return errors.Errorf("cannot add %d machines: one command adds from 1 to %d", n.Count, MaxBatch)
	}
	zone := n.Placement.Zone
	allowed := n.Constraints.Zones
	if zone != "" && len(allowed) > 0 && !slices.Contains(allowed, zone) {
		return errors.Errorf("zone %q is not among the zones of the constraints (%s)", zone, text.JoinAll(allowed))
	}
	return n.Validate()
}

// AddMachines records new machines, and returns their ids. A container that is to have a new host
// comes after that host.
func (m *Model) AddMachines(ctx context.Context, request RequestID, wanted NewMachines) ([]machine.ID, error) {
	if err := wanted.validate(); err != nil {
		return nil, invalid(err)
	}
	return withResult(ctx, m.write, func(t *modelTx) ([]machine.ID, error) {
		return oncePerRequest(t.tx, "add machines "+string(t.UUID), request, func() ([]machine.ID, error) {
			ids, err := t.addAsPlaced(wanted)
			if err != nil {
				return nil, err
			}
			t.actor.addAuditDetail("added=" + describeRange(ids))
			return ids, nil
		})
	})
}

// describeRange names the first and the last of some ids, of which there is at least one.
func describeRange(ids []machine.ID) string {
	if len(ids) == 1 {
		return string(ids[0])
	}
	return string(ids[0]) + "…" + string(ids[len(ids)-1])
}

func (t *modelTx) addAsPlaced(wanted NewMachines) ([]machine.ID, error) {
	if err := t.checkAlive(); err != nil {
		return nil, err
	}
	placement := wanted.Placement
	prototype := inventory.Machine{Spec: wanted.Spec, Zone: placement.Zone}
	if placement.Type == "" {
		return t.addMachines(machine.CloudOwner, wanted.Count, prototype)
	}
	if placement.Host == "" {
		return t.addContainersOnNewHosts(placement.Type, wanted.Count, prototype)
	}

	host, err := t.requireMachine(placement.Host)
	if err != nil {
		return nil, err
	}
	if host.Life != machine.Alive {
		return nil, refuse(ErrConflict, "machine %s is being removed, and takes no new containers", host.ID)
	}
	return t.addContainers(host.ID, placement.Type, wanted.Count, prototype)
}

// addContainersOnNewHosts adds count hosts, with one container on each.
func (t *modelTx) addContainersOnNewHosts(
	containerType machine.ContainerType,
	count int,
	container inventory.Machine,
) ([]machine.ID, error) {
	// A new host must be at least what its container asks for.
	host := inventory.Machine{Spec: machine.Spec{Constraints: container.Constraints}}
	hostIDs, err := t.addMachines(machine.CloudOwner, count, host)
	if err != nil {
		return nil, err
	}

	// The constraints that only a cloud can meet are for the host alone.
	container.Constraints.Zones = nil
	container.Constraints.InstanceTypes = nil

	var ids []machine.ID
	for _, hostID := range hostIDs {
		containerIDs, err := t.addContainers(hostID, containerType, 1, container)
		if err != nil {
			return nil, err
		}
		ids = append(ids, hostID)
		ids = append(ids, containerIDs...)
	}
	return ids, nil
}

func (t *modelTx) addContainers(
	host machine.ID,
	containerType machine.ContainerType,
	count int,
	prototype inventory.Machine,
) ([]machine.ID, error) {
	owner, err := t.addContainerOwner(host, containerType)
	if err != nil {
		return nil, err
	}
	return t.addMachines(owner, count, prototype)
}

// addMachines records count copies of a prototype, each with a new id of the owner's.
func (t *modelTx) addMachines(owner machine.Owner, count int, prototype inventory.Machine) ([]machine.ID, error) {
	ids, err := t.allocateIDs(owner, count)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		prototype.ID = id
		if err := t.insertMachine(prototype); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
