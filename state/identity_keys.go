package state

import (
	"context"
	"fmt"
	"time"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/internal/signing"
	"github.com/croftworks/croft/state/internal/store"
)

// This file keeps the issuer of identity tokens, and its keys. Two keys are live: one signs, and the
// next is already published. So a verifier that caches the keys knows the next one before it is used.

const liveIdentityKeys = 2

// Issuer is what those who verify identity tokens are told.
type Issuer struct {
	// URL is empty until an admin has set one, or a token has been signed.
	URL identity.Issuer

	// Keys are those that are published, in the order of their use.
	Keys []IdentityKey
}

// An IdentityKey is one key of the issuer.
type IdentityKey struct {
	signing.Key
	Status  KeyStatus
	Created time.Time
}

// KeyStatus says what a published key is used for.
type KeyStatus string

// The statuses, in the reverse of the order in which a key has them.
const (
	KeyRetired KeyStatus = "retired"
	KeySigning KeyStatus = "signing"
	KeyNext    KeyStatus = "next"
)

// Issuer returns the issuer. Its first keys are made now if it has none, so a controller that needs none starts without that delay.
func (st *State) Issuer(ctx context.Context) (Issuer, error) {
	issuer, err := withResult(ctx, st.read, (*tx).issuer)
	if err != nil || len(issuer.Keys) > 0 {
		return issuer, err
	}
	return st.changeIdentityKeys(ctx, func(*tx) error { return nil })
}

// settledIssuer returns the issuer, and gives it a URL if it has none. That is stored, since a cloud
// that trusts one URL would refuse every token once a controller had joined or left.
func (st *State) settledIssuer(ctx context.Context, own identity.Issuer) (Issuer, error) {
	issuer, err := st.Issuer(ctx)
	if err != nil || issuer.URL != "" {
		return issuer, err
	}
	if own == "" {
		return Issuer{}, refuse(ErrConflict, "the controller has no address to name in a token; run: croft identity set --issuer URL")
	}
	return withResult(ctx, st.write, func(t *tx) (Issuer, error) {
		if err := t.Exec(`UPDATE controller SET issuer = $1 WHERE issuer = ''`, own); err != nil {
			return Issuer{}, err
		}
		return t.issuer()
	})
}

// SetIssuer sets the URL that tokens name from now on. The empty one stands for the controller's own address.
func (st *State) SetIssuer(ctx context.Context, url identity.Issuer) error {
	return st.write(ctx, func(t *tx) error {
		return t.Exec(`UPDATE controller SET issuer = $1`, url)
	})
}

// RotateIdentityKeys has the next key sign. The one before it stays published until its tokens have expired.
func (st *State) RotateIdentityKeys(ctx context.Context) (Issuer, error) {
	return st.changeIdentityKeys(ctx, func(t *tx) error {
		if err := t.Exec(`DELETE FROM identity_keys WHERE retired <> 0 AND retired <= $1`, t.oldestLiveToken()); err != nil {
			return err
		}
		return t.Exec(`UPDATE identity_keys SET retired = $1 WHERE number = (SELECT MIN(number) FROM identity_keys WHERE retired = 0)`,
			t.timestamp())
	})
}

// RevokeIdentityKeys replaces every key at once, so that no token which was signed before holds.
func (st *State) RevokeIdentityKeys(ctx context.Context) (Issuer, error) {
	return st.changeIdentityKeys(ctx, func(t *tx) error { return t.Exec(`DELETE FROM identity_keys`) })
}

// changeIdentityKeys makes a change, and then adds the live keys that are lacking.
func (st *State) changeIdentityKeys(ctx context.Context, change func(*tx) error) (Issuer, error) {
	// Making a key is slow, so it is not done while other writers wait.
	spares := make([][]byte, liveIdentityKeys)
	for i := range spares {
		var err error
		spares[i], err = signing.GenerateKey()
		if err != nil {
			return Issuer{}, err
		}
	}

	return withResult(ctx, st.write, func(t *tx) (Issuer, error) {
		if err := change(t); err != nil {
			return Issuer{}, err
		}
		live, err := store.Value[int](t, `SELECT COUNT(*) FROM identity_keys WHERE retired = 0`)
		if err != nil {
			return Issuer{}, err
		}
		for _, key := range spares[live:] {
			if err := t.addIdentityKey(key); err != nil {
				return Issuer{}, err
			}
		}
		return t.issuer()
	})
}

func (t *tx) addIdentityKey(key []byte) error {
	number, err := store.Value[int64](t, `SELECT COALESCE(MAX(number), 0) + 1 FROM identity_keys`)
	if err != nil {
		return err
	}
	sealed := t.st.keys.seal(identityKeyLabel(number), key)
	return t.Exec(`INSERT INTO identity_keys (number, sealed, created, retired) VALUES ($1, $2, $3, 0)`, number, sealed, t.timestamp())
}

func identityKeyLabel(number int64) string {
	return fmt.Sprintf("identity key %d", number)
}

// oldestLiveToken returns the timestamp at which a token that expires now was signed.
func (t *tx) oldestLiveToken() store.Timestamp {
	return store.NewTimestamp(t.Now().Add(-identity.Lifetime))
}

func (t *tx) issuer() (Issuer, error) {
	url, err := store.Value[identity.Issuer](t, `SELECT issuer FROM controller`)
	if err != nil {
		return Issuer{}, err
	}

	type keyRow struct {
		number           int64
		sealed           []byte
		created, retired time.Time
	}
	targets := func(row *keyRow) []any {
		return []any{&row.number, &row.sealed, store.Time(&row.created), store.Time(&row.retired)}
	}
	rows, err := store.Rows(t, targets,
		`SELECT number, sealed, created, retired FROM identity_keys WHERE retired = 0 OR retired > $1 ORDER BY number`, t.oldestLiveToken())
	if err != nil {
		return Issuer{}, err
	}

	issuer := Issuer{URL: url}
	for i, row := range rows {
		stored, err := t.st.keys.unseal(identityKeyLabel(row.number), row.sealed)
		if err != nil {
			return Issuer{}, err
		}
		key, err := signing.ParseKey(stored)
		if err != nil {
			return Issuer{}, err
		}

		status := KeySigning
		if !row.retired.IsZero() {
			status = KeyRetired
		} else if i == len(rows)-1 {
			status = KeyNext
		}
		issuer.Keys = append(issuer.Keys, IdentityKey{Key: key, Status: status, Created: row.created})
	}
	return issuer, nil
}

// KeySet returns the document that publishes the issuer's keys.
func (i Issuer) KeySet() ([]byte, error) {
	var keys []signing.Key
	for _, key := range i.Keys {
		keys = append(keys, key.Key)
	}
	return signing.KeySet(keys)
}

// signingKey returns the first of the live keys, which come after all the retired ones.
func (i Issuer) signingKey() signing.Key {
	return i.Keys[len(i.Keys)-liveIdentityKeys].Key
}
