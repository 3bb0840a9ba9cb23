package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// RemoveOptions say how machines go.
type RemoveOptions struct {
	// Force waits for no agent, and keeps an instance that cannot be destroyed.
	Force bool

	// Keep leaves the instances running, and lists them as kept.
	Keep bool

	// DryRun changes nothing.
	DryRun bool

	// IfPresent passes over the machines that are gone.
	IfPresent bool

	// Shown is what a question showed, if there was one. A removal that goes beyond it is
	// refused with ErrChanged.
	Shown *Shown

	// named is set if the user named the machines, and so learns of the kept containers in them.
	named bool

	// unasked is set if a pool removes the machines.
	unasked bool

	reason string
}

// Removal is one machine that goes, or whose instance does.
type Removal struct {
	Machine  machine.ID
	Pool     string
	Instance instance.ID

	// Kept is set if the instance stays, and Busy if its work may hold the removal up.
	Kept, Busy bool

	// EndsWork is set if the machine is busy, and its work is not waited for.
	EndsWork bool

	// Ends are the kept containers that end with the instance.
	Ends []instance.ID
}

// RemoveMachines begins the removal of machines and of their containers.
func (m *Model) RemoveMachines(ctx context.Context, ids []machine.ID, options RemoveOptions) ([]Removal, error) {
	if err := checkBatch(len(ids)); err != nil {
		return nil, err
	}
	options.named = true
	run := m.write
	if options.DryRun {
		run = m.read
	}
	return returning(ctx, run, func(t *modelTx) (_ []Removal, err error) {
		if options.IfPresent {
			ids, err = column[machine.ID](t.tx, `SELECT id FROM machines WHERE model = $1 AND id `+t.st.dialect.among, t.UUID, store.JSON(ids))
		}
		if err != nil {
			return nil, err
		}
		return t.removeMachines(ids, options)
	})
}

func checkBatch(n int) error {
	if n < 1 || n > MaxBatch {
		return refuse(errors.NotValid, "one command names from 1 to %d ids, not %d", MaxBatch, n)
	}
	return nil
}

func (t *modelTx) removeMachines(ids []machine.ID, options RemoveOptions) ([]Removal, error) {
	if err := t.checkResumed(); err != nil {
		return nil, err
	}
	doomed, err := t.withContainers(ids)
	if err != nil {
		return nil, err
	}
	removals := make([]Removal, len(doomed))
	for i, r := range doomed {
		if removals[i], err = t.markForRemoval(r, options); err != nil {
			return nil, err
		}
	}
	if options.DryRun {
		return removals, nil
	}
	if err := options.Shown.check(removals); err != nil {
		return nil, err
	}
	// Backwards, so that a host whose record goes at once finds its containers done.
	for _, r := range slices.Backward(doomed) {
		if err := t.beginRemoval(r); err != nil {
			return nil, err
		}
	}
	return removals, nil
}

// markForRemoval notes in a record how it is to go, and describes that. It writes nothing.
func (t *modelTx) markForRemoval(r *record, options RemoveOptions) (Removal, error) {
	if options.Keep {
		if err := t.checkKeepable(r); err != nil {
			return Removal{}, err
		}
	}
	r.why = options.reason
	r.Removal.Keep = r.Removal.Keep || options.Keep
	r.Removal.Force = r.Removal.Force || options.Force
	askedBefore := r.Removal.Replace || (r.Life != machine.Alive && !r.Removal.Unasked)
	r.Removal.Unasked = options.unasked && !askedBefore
	r.reviewAtOnce()

	removal := Removal{Machine: r.ID, Pool: r.Pool, Instance: r.Instance.ID, Busy: r.Busy && !r.Removal.Force}
	removal.EndsWork = r.Busy && r.Removal.Force && !t.keeps(r)
	if t.keeps(r) {
		removal.Kept = r.Instance.ID != ""
		return removal, nil
	}
	kept, err := t.keptInside(r)
	if err != nil {
		return Removal{}, err
	}
	if options.named {
		r.Removal.Ends = kept.all
	}
	removal.Kept = len(kept.notGivenUp(r)) > 0
	if !removal.Kept {
		removal.Ends = kept.all
	}
	return removal, nil
}

// checkKeepable refuses to keep an instance whose destroy cannot be called back.
func (t *modelTx) checkKeepable(r *record) error {
	if r.Instance.Status == instance.Destroying {
		return refuse(ErrConflict, "cannot keep the instance of machine %s: it is already being destroyed; "+
			"if that fails, end it with: croft machine remove --force %s -m %s", r.ID, r.ID, t.Name)
	}
	if r.ID.Host() == "" {
		return nil
	}
	host, err := t.record(r.ID.Host())
	if err != nil {
		return err
	}
	if host != nil && host.Instance.Status == instance.Destroying {
		return refuse(ErrConflict, "cannot keep the instance of machine %s: its host is already being destroyed", r.ID)
	}
	return nil
}

// withContainers reads machines and their containers, each once, in natural order.
func (t *modelTx) withContainers(ids []machine.ID) ([]*record, error) {
	if err := t.readAhead(ids); err != nil {
		return nil, err
	}
	var all []*record
	for _, id := range ids {
		r, err := t.existing(id)
		if err != nil {
			return nil, err
		}
		if r.Stack != "" {
			return nil, t.declaredError(r)
		}
		containers, err := t.containers(id)
		if err != nil {
			return nil, err
		}
		all = append(append(all, r), containers...)
	}
	slices.SortFunc(all, func(a, b *record) int { return machine.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b *record) bool { return a.ID == b.ID }), nil
}

// keeps reports whether the instance stays when its machine goes.
func (t *modelTx) keeps(r *record) bool {
	return r.Removal.Keep || (!t.Config.HarvestMode.DestroysRemoved() && !r.Removal.Replace)
}

func (t *modelTx) beginRemoval(r *record) error {
	if r.Attempt.Token == "" {
		return t.removeWhole(r, "")
	}
	if r.Life == machine.Dead {
		return t.saveDead(r)
	}
	if r.Life == machine.Alive && !r.Removal.WrittenOff {
		r.Removal.Since = t.now
	}
	r.Life = machine.Dying
	return t.reviewRemoval(r, false)
}

// removeKeeping removes a dead machine whose instance is not destroyed. That instance,
// if it has one, is listed as kept for the reason given.
func (t *modelTx) removeKeeping(r *record, reason string) error {
	if r.Instance.ID == "" {
		return t.removeWhole(r, "")
	}
	containers, err := t.containers(r.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		why := fmt.Sprintf("its host, machine %s, was kept", r.ID)
		if container.Instance.Status == instance.Destroying {
			why = "it could not be destroyed before " + why + "; that destroy may still finish"
		}
		if err := t.removeKeeping(container, why); err != nil {
			return err
		}
	}
	if err := t.keep(r, reason); err != nil {
		return err
	}
	return t.deleteRow(r, fmt.Sprintf("instance %s is kept: %s", r.Instance.ID, reason))
}

// removeWhole removes a machine that leaves no known instance, with all that was on it.
func (t *modelTx) removeWhole(r *record, message string) error {
	if err := t.retire(r); err != nil {
		return err
	}
	containers, err := t.containers(r.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if err := t.deleteRow(container, "it went with its host"); err != nil {
			return err
		}
	}
	if err := t.dropOwners(r.ID); err != nil {
		return err
	}
	return t.deleteRow(r, message)
}

// dropOwners forgets the provisioners of a host whose instance is gone, with
// their tokens and their ledgers.
func (t *modelTx) dropOwners(host machine.ID) error {
	if t.childless[host] {
		return nil
	}
	dropped, err := t.changed(`DELETE FROM owners WHERE model = $1 AND host = $2 AND host <> ''`, t.UUID, host)
	if dropped {
		t.notify(ledgerTopic, "")
	}
	return err
}

func (t *modelTx) deleteRow(r *record, message string) error {
	r.gone = true
	t.announce(r, true)
	if err := t.logRemoval(r, message); err != nil {
		return err
	}
	return t.exec(`DELETE FROM machines WHERE model = $1 AND id = $2`, t.UUID, r.ID)
}
