package state

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/state/internal/store"
)

// Open opens or creates the database, and migrates it. From then on, the writes of any earlier
// process of the same controller fail.
func Open(ctx context.Context, config Config) (*State, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	st, err := open(ctx, config)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot open the database %s", config.Location)
	}
	return st, nil
}

func open(ctx context.Context, config Config) (*State, error) {
	keys, err := deriveKeyring(config.Key)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, store.Config{
		Location:   config.inStore(),
		Schema:     schema,
		Controller: string(config.Self.Name),
	})
	if err != nil {
		return nil, err
	}

	st := &State{db: db, config: config, keys: keys}
	st.servingSince.Store(new(time.Now()))

	// State.write would refuse this, because this run is not registered yet.
	err = db.Write(ctx, func(base *store.Tx) error {
		t := st.newTx(ctx, base)
		if err := t.checkKey(); err != nil {
			return err
		}
		return t.registerSelf()
	})
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return st, nil
}

// checkKey refuses a key other than the one that the database was made with, and learns the
// controller's UUID. A new database takes any key.
func (t *tx) checkKey() error {
	keyCheck := t.st.keys.digest("the key")
	err := t.Exec(`INSERT INTO controller (uuid, key_check) SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM controller)`,
		uuid.NewString(), keyCheck)
	if err != nil {
		return err
	}
	controllerUUID, err := store.Value[string](t, `SELECT uuid FROM controller WHERE key_check = $1`, keyCheck)
	if err != nil {
		return err
	}
	if controllerUUID == "" {
		return ErrWrongKey
	}
	t.st.controllerUUID = controllerUUID
	return nil
}
