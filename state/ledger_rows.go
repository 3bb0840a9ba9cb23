package state

import (
	"database/sql"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// The ledger lists the instances that no machine holds: the strays that Croft did not start, the
// instances that were kept, and the leftovers of attempts that were given up.

// A ledgerEntry is one such instance, with what only this package sees of it.
type ledgerEntry struct {
	harvest.Entry

	// token is the one that the instance is tagged with. If a kept instance is destroyed, its
	// token is retired.
	token instance.Token

	// firstSweep is the id of the first sweep that saw a stray, or that lacked a kept instance.
	// Nothing is believed until another sweep agrees.
	firstSweep instance.Token

	// hiddenSince is the owner's sweep clock as of when sweeps stopped showing a kept instance.
	// The entry is then not listed, but stays for a while in case the instance comes back.
	hiddenSince sql.NullInt64

	// unwanted marks an instance that is only kept because it could not be destroyed.
	unwanted bool
}

var ledgerColumns = store.NewMapping(func(entry *ledgerEntry) []store.Binding {
	return []store.Binding{
		store.Bind("owner", &entry.Owner),
		store.Bind("instance", &entry.Instance),
		store.Bind("kind", &entry.Kind),
		store.Bind("machine", &entry.Machine),
		store.Bind("token", &entry.token),
		store.Bind("since", store.Time(&entry.Since)),
		store.Bind("first_sweep", &entry.firstSweep),
		store.Bind("confirmed", &entry.Confirmed),
		store.Bind("requested", &entry.Requested),
		store.Bind("message", &entry.Message),
		store.Bind("hidden", &entry.hiddenSince),
		store.Bind("unwanted", &entry.unwanted),
	}
})

// ownedOnHost picks the entries of the owners on the host in $2, as onHost picks its containers.
const ownedOnHost = `owner > $2 || '/' AND owner < $2 || '0'`

// ledgerEntriesWhere reads the model's entries that meet a condition, whose arguments begin at $2.
func (t *modelTx) ledgerEntriesWhere(condition string, args ...any) ([]ledgerEntry, error) {
	return ledgerColumns.All(t, `FROM ledger WHERE model = $1 AND `+condition+` ORDER BY owner, instance`, t.afterModel(args)...)
}

// findLedgerEntry returns nil if the ledger does not list the instance.
func (t *modelTx) findLedgerEntry(owner machine.Owner, id instance.ID) (*ledgerEntry, error) {
	return ledgerColumns.First(t, `FROM ledger WHERE model = $1 AND owner = $2 AND instance = $3`, t.UUID, owner, id)
}

// allLedgersEmpty reports whether no model's ledger has an entry, as is usual. It asks once in a
// transaction, and so spares each machine of a batch its own look at the ledger.
func (t *tx) allLedgersEmpty() (bool, error) {
	if t.ledgerHasEntries == nil {
		hasEntries, err := store.Value[bool](t, `SELECT TRUE FROM ledger LIMIT 1`)
		if err != nil {
			return false, err
		}
		t.ledgerHasEntries = &hasEntries
	}
	return !*t.ledgerHasEntries, nil
}

// saveLedgerEntry adds an entry, or replaces the one that its instance has.
func (t *modelTx) saveLedgerEntry(entry ledgerEntry) error {
	t.ledgerHasEntries = new(true)
	t.notifyModel(ledgerTopic)
	return t.Exec(`INSERT INTO ledger (model, `+ledgerColumns.Names()+`) VALUES ($1, `+ledgerColumns.Parameters(2)+`)
		ON CONFLICT (model, owner, instance) DO UPDATE SET `+ledgerColumns.Assignment(2),
		ledgerColumns.Arguments(&entry, t.UUID)...)
}

// deleteLedgerEntry deletes the entry of an instance, if it has one.
func (t *modelTx) deleteLedgerEntry(owner machine.Owner, id instance.ID) error {
	empty, err := t.allLedgersEmpty()
	if err != nil || empty {
		return err
	}
	return t.deleteLedgerEntriesWhere(`owner = $2 AND instance = $3`, owner, id)
}

// deleteLedgerEntriesOn deletes the entries of all containers on a host.
func (t *modelTx) deleteLedgerEntriesOn(host machine.ID) error {
	return t.deleteLedgerEntriesWhere(ownedOnHost, host)
}

func (t *modelTx) deleteLedgerEntriesWhere(condition string, args ...any) error {
	deleted, err := t.ExecTouched(`DELETE FROM ledger WHERE model = $1 AND `+condition, t.afterModel(args)...)
	if err != nil {
		return err
	}
	if deleted {
		t.notifyModel(ledgerTopic)
	}
	return nil
}

// harvestPolicy returns all that decides the fate of the model's entries.
func (t *modelTx) harvestPolicy() harvest.Policy {
	return harvest.Policy{
		Mode:    t.Config.HarvestMode,
		Grace:   t.Config.HarvestGrace,
		Limit:   t.Config.HarvestLimit,
		Brakes:  t.brakes(),
		Closing: t.Life != machine.Alive,
		Awake:   t.st.awakeSince(),
	}
}

// countStrays counts the strays among some entries, for each owner.
func countStrays(entries []ledgerEntry) map[machine.Owner]int {
	strays := map[machine.Owner]int{}
	for _, entry := range entries {
		if entry.Kind == harvest.Stray {
			strays[entry.Owner]++
		}
	}
	return strays
}
