package state

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// MaxBatch is how many machines one call may add or name.
const MaxBatch = 10_000

// NewMachines asks for machines.
type NewMachines struct {
	Count     int
	Placement machine.Placement
	machine.Spec
}

func (n NewMachines) validate() error {
	zones := n.Constraints.Zones
	switch {
	case n.Count < 1 || n.Count > MaxBatch:
		return errors.Errorf("cannot add %d machines: one command adds from 1 to %d", n.Count, MaxBatch)
	case n.Placement.Zone != "" && len(zones) > 0 && !slices.Contains(zones, n.Placement.Zone):
		return errors.Errorf("zone %q is not among the zones of the constraints (%s)", n.Placement.Zone, text.Join(zones))
	}
	return n.Validate()
}

// AddMachines records new machines, and returns their ids. A container that is
// to have a new host comes after that host.
func (m *Model) AddMachines(ctx context.Context, request RequestID, n NewMachines) ([]machine.ID, error) {
	if err := n.validate(); err != nil {
		return nil, invalid(err)
	}
	return returning(ctx, m.write, func(t *modelTx) ([]machine.ID, error) {
		return once(t.tx, "add machines "+string(t.UUID), request, func() ([]machine.ID, error) {
			ids, err := t.addPlaced(n)
			if len(ids) > 0 {
				t.actor.remark("added=" + strings.Join(text.Strings(slices.Compact([]machine.ID{ids[0], ids[len(ids)-1]})), "…"))
			}
			return ids, err
		})
	})
}

func (t *modelTx) addPlaced(n NewMachines) ([]machine.ID, error) {
	if err := t.checkAlive(); err != nil {
		return nil, err
	}
	template := inventory.Machine{Spec: n.Spec, Zone: n.Placement.Zone}
	if n.Placement.Type == "" {
		return t.addMachines(machine.CloudOwner, n.Count, template)
	}
	if n.Placement.Host != "" {
		host, err := t.existing(n.Placement.Host)
		if err != nil {
			return nil, err
		}
		if host.Life != machine.Alive {
			return nil, refuse(ErrConflict, "machine %s is being removed, and takes no new containers", host.ID)
		}
		return t.addContainers(host.ID, n.Placement.Type, n.Count, template)
	}

	// A new host must be at least what its container asks for. What only a cloud
	// can meet is for the host alone.
	hosts, err := t.addMachines(machine.CloudOwner, n.Count, inventory.Machine{Spec: machine.Spec{Constraints: n.Constraints}})
	if err != nil {
		return nil, err
	}
	template.Constraints.Zones, template.Constraints.InstanceTypes = nil, nil
	var ids []machine.ID
	for _, host := range hosts {
		container, err := t.addContainers(host, n.Placement.Type, 1, template)
		if err != nil {
			return nil, err
		}
		ids = append(append(ids, host), container...)
	}
	return ids, nil
}

func (t *modelTx) addContainers(host machine.ID, kind machine.ContainerType, count int, template inventory.Machine) ([]machine.ID, error) {
	ids, err := t.takeContainerIDs(host, kind, count)
	if err != nil {
		return nil, err
	}
	return ids, t.insertAll(ids, template)
}

func (t *modelTx) takeContainerIDs(host machine.ID, kind machine.ContainerType, count int) ([]machine.ID, error) {
	owner := machine.ContainerOwner(host, cmp.Or(kind, t.Config.DefaultContainerType))
	if err := t.addOwner(owner); err != nil {
		return nil, err
	}
	return t.takeIDs(owner, count)
}

func (t *modelTx) addOwner(owner machine.Owner) error {
	delete(t.childless, owner.Host())
	return t.exec(`INSERT INTO owners (model, owner, host) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, t.UUID, owner, owner.Host())
}

func (t *modelTx) addMachines(owner machine.Owner, count int, template inventory.Machine) ([]machine.ID, error) {
	ids, err := t.takeIDs(owner, count)
	if err != nil {
		return nil, err
	}
	return ids, t.insertAll(ids, template)
}

func (t *modelTx) insertAll(ids []machine.ID, template inventory.Machine) (err error) {
	for i := 0; i < len(ids) && err == nil; i++ {
		template.ID = ids[i]
		err = t.insert(template)
	}
	return err
}

// takeIDs returns ids that no machine has had.
func (t *modelTx) takeIDs(owner machine.Owner, count int) ([]machine.ID, error) {
	if count == 0 {
		return nil, nil
	}
	end, err := one[int64](t.tx, `UPDATE owners SET next_number = next_number + $3 WHERE model = $1 AND owner = $2 RETURNING next_number`,
		t.UUID, owner, count)
	if err != nil {
		return nil, err
	}
	ids := make([]machine.ID, 0, count)
	for n := end - int64(count); n < end; n++ {
		if owner.Host() == "" {
			ids = append(ids, machine.NewID(n))
		} else {
			ids = append(ids, owner.Host().Container(owner.ContainerType(), n))
		}
	}
	return ids, nil
}

// insert records a new machine, which takes a name if it has none.
func (t *modelTx) insert(m inventory.Machine) error {
	r := &record{Machine: m}
	r.Name, r.Life, r.Created = cmp.Or(r.Name, t.hostName(cmp.Or(r.Pool, "machine"), r.ID)), machine.Alive, t.now
	r.Instance = inventory.Instance{Status: instance.Pending, Since: t.now}
	r.Agent = inventory.Agent{Status: machine.AgentPending, Since: t.now}
	t.announce(r, true)
	return t.exec(insertMachine, append([]any{string(t.UUID), string(r.Owner())}, r.columns()...)...)
}

var hostNamer = strings.NewReplacer("/", "-", "_", "-")

// hostName is unique by the machine's id, and tells models apart by its end.
func (t *modelTx) hostName(prefix string, id machine.ID) string {
	return strings.ToLower(hostNamer.Replace(prefix + "-" + string(id) + "-" + string(t.UUID[:4])))
}
