package controller

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/state"
)

// A keyring is all that a further controller needs in order to share a PostgreSQL database.
type keyring struct {
	// Key and CA are the contents of keyFile and caFile.
	Key []byte `json:"key"`
	CA  []byte `json:"ca"`

	// Database is the URL, with its password.
	Database string `json:"database"`
}

// keyringPrefix begins an exported keyring. The rest is its JSON, in URL-safe base64.
const keyringPrefix = "croftkeys1_"

// ExportKeys returns the controller's key, its certificate authority and its database's URL, as one
// word, which is a secret.
func (d Dir) ExportKeys() (string, error) {
	database, err := d.Database()
	if err != nil {
		return "", err
	}
	if database == "" {
		return "", errors.Errorf("there is no controller on PostgreSQL in %s; "+
			"only one that was started with --database can have others", d)
	}
	key, err := os.ReadFile(d.path(keyFile))
	if err != nil {
		return "", errors.Trace(err)
	}
	ca, err := os.ReadFile(d.path(caFile))
	if err != nil {
		return "", errors.Trace(err)
	}

	data, err := json.Marshal(keyring{Key: key, CA: ca, Database: string(database)})
	if err != nil {
		return "", errors.Trace(err)
	}
	return keyringPrefix + base64.RawURLEncoding.EncodeToString(data), nil
}

// ImportKeys prepares a directory that has no controller, with what ExportKeys returned.
func (d Dir) ImportKeys(exported string) error {
	ring, ok := parseKeyring(exported)
	if !ok {
		return errors.Errorf("this is not the whole output of croft controller export-keys, "+
			"which is one word that begins %s", keyringPrefix)
	}
	if _, err := pki.LoadCA(ring.CA); err != nil {
		return err
	}

	return d.populate(func(staging Dir) error {
		if err := durable.WriteFile(staging.path(keyFile), ring.Key); err != nil {
			return err
		}
		if err := durable.WriteFile(staging.path(caFile), ring.CA); err != nil {
			return err
		}
		return staging.rememberDatabase(Database(ring.Database))
	})
}

// parseKeyring reports whether exported is a whole keyring. It gives no reason, since a reason
// could quote a part of the secret.
func parseKeyring(exported string) (keyring, bool) {
	encoded, hasPrefix := strings.CutPrefix(strings.TrimSpace(exported), keyringPrefix)
	if !hasPrefix {
		return keyring{}, false
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return keyring{}, false
	}
	var ring keyring
	if err := json.Unmarshal(data, &ring); err != nil {
		return keyring{}, false
	}
	return ring, len(ring.Key) == state.KeySize && ring.Database != ""
}
