package state

import (
	"context"
	"fmt"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

// Enforce acts on deadlines that have passed, in one transaction.
func (m *Model) Enforce(ctx context.Context, lapses []provision.MissedDeadline) error {
	// Only the addresses are needed, and those are known even while the store of agents fails.
	reach, _ := m.st.Reach()
	return m.write(ctx, func(t *modelTx) error {
		for _, lapse := range lapses {
			r, err := t.record(lapse.Machine)
			if err == nil && r != nil && r.Revision == lapse.Revision {
				err = t.enforce(r, lapse, reach.Addresses)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *modelTx) enforce(r *record, lapse provision.MissedDeadline, addresses []string) error {
	switch lapse.Kind {
	case provision.NoDeadline:
		return nil
	case provision.AgentGone:
		return t.markDown(r, lapse.Heard)
	case provision.StillBusy:
		t.postpone(r, r.Removal.Waited(t.st.awake(), t.now), safeguard.Verdict{})
		r.reviewAtOnce() // nothing was judged, so nothing need wait if the agent leaves
	case provision.AgentLate:
		r.setAgent(machine.AgentFailed, fmt.Sprintf("the agent did not join within %s; it was told to dial %s",
			t.Values.Get(config.AgentStartTimeoutKey), text.Join(addresses)))
	case provision.InstanceGone:
		r.setInstance(instance.Missing, "the cloud no longer lists the instance")
	case provision.InstanceUnlisted:
		r.setInstance(instance.Failed, "an agent joined and left, and the cloud never listed its instance")
	case provision.StopLate:
		return t.reviewRemoval(r, true)
	case provision.HostGone:
		return t.removeKeeping(r, fmt.Sprintf("the agent of its host, machine %s, was not there to destroy it", r.ID.Host()))
	}
	return t.saveAgent(r)
}

// markDown also drops what lists have said of the instance while its agent was still heard.
func (t *modelTx) markDown(r *record, heard time.Time) error {
	r.setAgent(machine.AgentDown, "")
	r.Instance.Absences = 0
	disproved := r.Instance.Status == instance.PoweredOff && r.Instance.Since.Before(heard)
	if disproved {
		r.setInstance(instance.Running, "")
	}
	if err := t.saveAgent(r); err != nil {
		return err
	}
	if disproved {
		_, err := t.requestSweeps([]machine.Owner{r.Owner()})
		return err
	}
	if r.Pool == "" || r.Life != machine.Alive {
		return nil
	}

	// Before its pool replaces it, the cloud must have had its turn to say that it is only off.
	pools, err := t.pools(`name = $2`, r.Pool)
	if err != nil || len(pools) == 0 || pools[0].HealAfter > 2*t.Config.SweepInterval {
		return err
	}
	_, err = t.requestSweeps([]machine.Owner{r.Owner()})
	return err
}
