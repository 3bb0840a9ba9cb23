package state

import (
	"context"
	"database/sql"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// An entry is a row of the ledger.
type entry struct {
	harvest.Entry
	token      instance.Token // of a kept instance, to be retired if it is destroyed
	firstSweep instance.Token // the first to see a stray, or to lack a kept instance
	hidden     sql.NullInt64

	// unwanted marks an instance that is only kept because it could not be destroyed.
	unwanted bool
}

const entryFields = `owner, instance, kind, machine, token, since, first_sweep, confirmed, requested, message, hidden, unwanted`

// ownedByHost picks the entries of the provisioners on the host in $2.
const ownedByHost = `owner > $2 || '/' AND owner < $2 || '0'`

func (e *entry) columns() []any {
	return []any{
		&e.Owner, &e.Instance, &e.Kind, &e.Machine, &e.token, store.Time(&e.Since),
		&e.firstSweep, &e.Confirmed, &e.Requested, &e.Message, &e.hidden, &e.unwanted,
	}
}

func (t *modelTx) entries(where string, args ...any) ([]entry, error) {
	return rows(t.tx, (*entry).columns, `SELECT `+entryFields+` FROM ledger WHERE model = $1 AND `+where+` ORDER BY owner, instance`,
		append([]any{t.UUID}, args...)...)
}

// ledgerEmpty spares each machine of a batch its look at a ledger that has nothing, as most do.
func (t *tx) ledgerEmpty() (bool, error) {
	if t.ledgered == nil {
		some, err := one[bool](t, `SELECT TRUE FROM ledger LIMIT 1`)
		if err != nil {
			return false, err
		}
		t.ledgered = &some
	}
	return !*t.ledgered, nil
}

func (t *modelTx) enter(e entry) error {
	t.ledgered = new(true)
	t.notify(ledgerTopic, "")
	return t.exec(`INSERT INTO ledger (model, `+entryFields+`) VALUES ($1, `+store.Parameters(2, entryFields)+`)
		ON CONFLICT (model, owner, instance) DO UPDATE SET (`+entryFields+`) = (`+store.Parameters(2, entryFields)+`)`,
		append([]any{t.UUID}, e.columns()...)...)
}

func (t *modelTx) strike(owner machine.Owner, id instance.ID) error {
	if empty, err := t.ledgerEmpty(); empty || err != nil {
		return err
	}
	struck, err := t.changed(`DELETE FROM ledger WHERE model = $1 AND owner = $2 AND instance = $3`, t.UUID, owner, id)
	if struck {
		t.notify(ledgerTopic, "")
	}
	return err
}

// keep lists a machine's instance as kept. Its token is forgotten, so that no
// sweep takes the instance for a leftover, whatever becomes of the entry.
func (t *modelTx) keep(r *record, reason string) error {
	if err := t.forgetToken(r.Attempt.Token); err != nil {
		return err
	}
	unwanted := r.Life != machine.Alive && !t.keeps(r)
	return t.enter(entry{token: r.Attempt.Token, unwanted: unwanted, Entry: harvest.Entry{
		Owner: r.Owner(), Instance: r.Instance.ID, Kind: harvest.Kept, Machine: r.ID, Since: t.now, Message: reason,
		Confirmed: r.Instance.Listed,
	}})
}

func (t *modelTx) forgetToken(token instance.Token) error {
	return t.exec(`DELETE FROM attempts WHERE token = $1`, token)
}

// harvested records the end of a destroy that a sweep ordered.
func (c *commit) harvested(change provision.Destroyed) error {
	found, err := c.entries(`owner = $2 AND instance = $3`, c.owner, change.Instance)
	if err != nil || len(found) == 0 {
		return err
	}
	e := found[0]
	if change.Error != "" {
		e.Requested, e.Message = false, text.Line("it could not be destroyed: "+change.Error)
		if e == found[0] {
			return nil
		}
		return c.enter(e)
	}
	if e.Kind == harvest.Kept {
		// If the destroy was accepted and does not happen, a sweep repeats it.
		err := c.exec(`INSERT INTO attempts (token, model, owner, machine, retired)
			SELECT $3, model, owner, $4, swept FROM owners WHERE model = $1 AND owner = $2 ON CONFLICT DO NOTHING`,
			c.UUID, c.owner, e.token, e.Machine)
		if err != nil {
			return err
		}
	}
	if err := c.strike(c.owner, e.Instance); err != nil {
		return err
	}
	// With the last instance of a host that was kept, its containers end too.
	remains, err := one[bool](c.tx, `SELECT EXISTS (SELECT 1 FROM machines WHERE model = $1 AND id = $2)
		OR EXISTS (SELECT 1 FROM ledger WHERE model = $1 AND machine = $2 AND kind = $3)`, c.UUID, e.Machine, harvest.Kept)
	if remains || err != nil {
		return err
	}
	return c.dropOwners(e.Machine)
}

// LooseInstance is an instance that no machine holds.
type LooseInstance struct {
	harvest.Entry

	// Fate says what will happen to it.
	Fate string
}

// Ledger lists the strays, the kept instances and the leftovers.
func (m *Model) Ledger(ctx context.Context) ([]LooseInstance, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]LooseInstance, error) {
		entries, err := t.entries(`hidden IS NULL`)
		strays := map[machine.Owner]int{}
		for _, e := range entries {
			if e.Kind == harvest.Stray {
				strays[e.Owner]++
			}
		}
		all := make([]LooseInstance, len(entries))
		for i, e := range entries {
			all[i].Entry = e.Entry
			_, all[i].Fate = t.policy().Judge(e.Entry, strays[e.Owner], t.now)
			if e.Owner == machine.EnlistedOwner {
				all[i].Fate = "stays until it is forgotten: croft harvest forget " + string(e.Instance)
			} else if t.Life == machine.Dead {
				all[i].Fate = "stays: its model is gone, so destroy it in the cloud"
			}
		}
		return all, err
	})
}

func (t *modelTx) policy() harvest.Policy {
	return harvest.Policy{
		Mode: t.Config.HarvestMode, Grace: t.Config.HarvestGrace, Limit: t.Config.HarvestLimit,
		Brakes: t.brakes(), Closing: t.Life != machine.Alive, Awake: t.st.awake(),
	}
}

// DestroyLoose orders the destroy of strays or kept instances. The next sweep
// of each owner carries it out.
func (m *Model) DestroyLoose(ctx context.Context, ids []instance.ID) error {
	return m.write(ctx, func(t *modelTx) error {
		if err := t.checkResumed(); err != nil {
			return err
		}
		entries, err := t.named(ids)
		if err != nil {
			return err
		}
		kept := map[machine.ID]bool{}
		for _, e := range entries {
			kept[e.Machine] = kept[e.Machine] || e.Kind == harvest.Kept
		}
		var owners []machine.Owner
		for _, e := range entries {
			if host := e.Owner.Host(); host != "" && kept[host] {
				continue // it ends with its host
			}
			if err := t.checkReachable(e); err != nil {
				return err
			}
			e.Requested, e.hidden = true, sql.NullInt64{}
			if err := t.enter(e); err != nil {
				return err
			}
			owners = append(owners, e.Owner)
		}
		_, err = t.requestSweeps(slices.Compact(slices.Sorted(slices.Values(owners))))
		return err
	})
}

func (t *modelTx) checkReachable(e entry) error {
	if t.Life == machine.Dead {
		return refuse(ErrConflict, "the model is gone; destroy instance %s in the cloud", e.Instance)
	}
	if e.Owner == machine.EnlistedOwner {
		return refuse(ErrConflict, "%s was enlisted, and the controller cannot reach it; %s; and then here: croft harvest forget %[1]s -m %[3]s", e.Instance, enlist.UninstallByHand, t.Name)
	}
	if e.Owner.Host() == "" {
		return nil
	}
	host, err := t.record(e.Owner.Host())
	if err == nil && host == nil {
		return refuse(ErrConflict, "instance %s is a container on machine %s, which was kept and takes no orders; "+
			"destroy the instance of that machine, or forget this one", e.Instance, e.Owner.Host())
	}
	return err
}

// ForgetKept drops the entries of kept instances. Those that a sweep sees again
// are strays.
func (m *Model) ForgetKept(ctx context.Context, ids []instance.ID) error {
	return m.write(ctx, func(t *modelTx) error {
		entries, err := t.named(ids)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Kind != harvest.Kept {
				return refuse(ErrConflict, "instance %s is not kept; a stray is listed for as long as it exists", e.Instance)
			}
			if err := t.strike(e.Owner, e.Instance); err != nil {
				return err
			}
		}
		// The sweep also lets machines use the room that this makes.
		_, err = t.requestSweeps([]machine.Owner{machine.CloudOwner})
		return err
	})
}

// named reads the entries of the instances that a user named.
func (t *modelTx) named(ids []instance.ID) ([]entry, error) {
	if err := checkBatch(len(ids)); err != nil {
		return nil, err
	}
	var all []entry
	for _, id := range ids {
		found, err := t.entries(`instance = $2`, id)
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0:
			return nil, refuse(errors.NotFound, "instance %q is neither a stray nor kept in model %q; list those with: croft harvest -m %[2]s", id, t.Name)
		case len(found) > 1:
			return nil, refuse(ErrConflict, "both %s and %s have an instance %q; destroy it where it runs", found[0].Owner, found[1].Owner, id)
		}
		all = append(all, found[0])
	}
	return all, nil
}
