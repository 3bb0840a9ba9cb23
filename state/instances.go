package state

import (
	"cmp"
	"fmt"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// holder names the machine that holds an instance, or says that it is kept, or
// returns "". Models on one cloud share its ids, so it looks at all of them.
func (c *commit) holder(id instance.ID) (string, error) {
	type holding struct {
		model   string
		machine machine.ID
	}
	const sameSpace = `JOIN models ON uuid = model WHERE instance = $1 AND instance <> '' AND owner = $2
		AND (model = $3 OR (owner = $4 AND cloud = $5))`
	columns := func(h *holding) []any { return []any{nullable{&h.model}, &h.machine} }
	args := []any{string(id), string(c.owner), string(c.UUID), string(machine.CloudOwner), c.Cloud}
	held, err := first(c.tx, columns, `SELECT models.name, id FROM machines `+sameSpace, args...)
	if err != nil {
		return "", err
	}
	if held != nil {
		return fmt.Sprintf("machine %s of model %q", held.machine, held.model), nil
	}
	if empty, err := c.ledgerEmpty(); empty || err != nil {
		return "", err
	}
	kept, err := first(c.tx, columns, `SELECT models.name, machine FROM ledger `+sameSpace+` AND kind = $6 AND hidden IS NULL`, append(args, harvest.Kept)...)
	if err != nil || kept == nil {
		return "", err
	}
	return fmt.Sprintf("the kept instances of model %q", kept.model), nil
}

func (c *commit) observe(r *record, change provision.Observe) error {
	seen := provision.Tidy(change.Instance)
	if r.Instance.ID != seen.ID || seen.ID == "" {
		return nil
	}
	r.Instance.Absences, r.Instance.Wake = change.Absences, false
	if change.Absences > 0 {
		return c.save(r)
	}
	r.Instance.Listed, r.Instance.Zone = true, cmp.Or(seen.Zone, r.Instance.Zone)
	if len(seen.Addresses) > 0 {
		r.Instance.Addresses = seen.Addresses
	}
	status := instance.PoweredOff
	if seen.Power == instance.On {
		status = instance.Running
	}
	if r.Instance.Status != instance.Destroying && (r.Instance.Status != status || seen.Note != "") {
		r.setInstance(status, seen.Note)
	}
	return c.save(r)
}

// release is the only way to the destroy of a machine's instance. No other
// machine can hold that instance: recordInstance sees to that.
func (c *commit) release(r *record, result *provision.Result) error {
	switch {
	case r.Life != machine.Dead && !r.Removal.Replace:
		return nil
	case r.Life == machine.Dead && r.Instance.ID == "":
		return c.removeWhole(r, "")
	case r.Removal.Keep:
		return c.removeKeeping(r, "it was removed with --keep-instance")
	case c.keeps(r):
		return c.removeKeeping(r, fmt.Sprintf("it was removed in harvest mode %s", c.Config.HarvestMode))
	}
	result.Destroy = []instance.ID{r.Instance.ID}
	if r.Instance.Status == instance.Destroying {
		return nil
	}
	r.setInstance(instance.Destroying, "")
	return c.save(r)
}

func (c *commit) destroyed(r *record, change provision.Destroyed) error {
	if r.Instance.ID != change.Instance || r.Instance.Status != instance.Destroying {
		return nil
	}
	dead := r.Life == machine.Dead
	switch {
	case change.Error == "" && dead:
		return c.removeWhole(r, fmt.Sprintf("instance %s was destroyed", r.Instance.ID))
	case change.Error == "":
		return c.startAfresh(r)
	case dead && r.Removal.Force:
		return c.removeKeeping(r, text.Line("it could not be destroyed: "+change.Error))
	}
	r.setInstance(instance.Destroying, text.Line(change.Error))
	return c.save(r)
}
