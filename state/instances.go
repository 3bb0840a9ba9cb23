package state

import (
	"cmp"
	"fmt"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

func (c *commit) observe(r *record, change provision.Observe) error {
	seen := provision.Tidy(change.Instance)
	if r.Instance.ID != seen.ID || seen.ID == "" {
		return nil
	}
	// The provisioner may not know yet that the count has begun anew.
	r.Instance.Absences = min(change.Absences, r.Instance.Absences+1)
	if change.Absences > 0 {
		return c.save(r)
	}
	// A boot has either worked, or has a note that says why not.
	if seen.Power == instance.On || seen.Note != "" {
		r.Instance.Wake = false
		r.Instance.WakeAsked = false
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
func (c *commit) release(r *record, change provision.Release, result *provision.Result) error {
	switch {
	case r.Life != machine.Dead && !r.Removal.Replace:
		return nil
	case r.Life == machine.Dead && r.Instance.ID == "":
		return c.releaseUnnamed(r)
	}
	claimed, err := c.claimed(r.Instance.ID)
	if err != nil {
		return err
	}
	if claimed || change.Reused == r.Instance.ID {
		return c.loseInstance(r)
	}
	switch {
	case r.Removal.Keep:
		return c.removeKeeping(r, "it was removed with --keep-instance")
	case c.keeps(r):
		return c.removeKeeping(r, fmt.Sprintf("it was removed in harvest mode %s", c.Config.HarvestMode))
	}

	removal := safeguard.Removal{Brakes: c.brakes(), Asked: !r.Removal.Unasked, Work: safeguard.NoWork}
	if r.Instance.Status != instance.Destroying {
		kept, err := c.keptInside(r)
		if err != nil {
			return err
		}
		removal.Kept = kept.notGivenUp(r)
	}
	switch verdict := safeguard.JudgeRemoval(removal); verdict.Action {
	case safeguard.Wait:
		return nil
	case safeguard.Keep:
		return c.removeKeeping(r, verdict.Reason)
	case safeguard.Destroy:
	}

	result.Destroy = []instance.ID{r.Instance.ID}
	if r.Instance.Status == instance.Destroying {
		return nil
	}
	r.setInstance(instance.Destroying, "")
	return c.save(r)
}

// releaseUnnamed removes a dead machine whose instance, if it has one, the cloud has never named.
// A sweep finds that instance by its token, and keeps it if it holds a kept container.
func (c *commit) releaseUnnamed(r *record) error {
	kept, err := c.keptInside(r)
	if err != nil {
		return err
	}
	r.Removal.Keep = r.Removal.Keep || len(kept.notGivenUp(r)) > 0
	return c.removeWhole(r, "")
}

// withhold hides from a provisioner the destroy or the boot that the brakes hold. So the
// provisioner of any release leaves the instance alone, and does not ask again and again.
// The machine must not be saved afterwards.
func (t *modelTx) withhold(m *inventory.Machine) {
	if _, held := t.brakes().Hold(m.Instance.WakeAsked); held {
		m.Instance.Wake = false
	}
	if _, held := t.brakes().Hold(!m.Removal.Unasked); held && m.Instance.ID != "" {
		m.Removal.Replace = false
		if m.Life == machine.Dead {
			m.Life = machine.Dying
		}
	}
}

// announceHeld tells the provisioners of the machines that look otherwise under the brakes.
func (t *modelTx) announceHeld() error {
	held, err := t.records(`(life = $2 OR instance_status IN ($3, $4))`, machine.Dead, instance.PoweredOff, instance.Destroying)
	for _, r := range held {
		t.announce(r, false)
	}
	return err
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
