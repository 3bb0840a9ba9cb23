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

// exportedKeys are all that a further controller needs in order to share a PostgreSQL database.
type exportedKeys struct {
	// Key and CA are the contents of keyFile and caFile.
	Key []byte `json:"key"`
	CA  []byte `json:"ca"`

	// Database is the URL, with its password.
	Database string `json:"database"`
}

// exportedKeysPrefix begins the text of exportedKeys. The rest is their JSON, in URL-safe base64.
const exportedKeysPrefix = "croftkeys1_"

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

	data, err := json.Marshal(exportedKeys{Key: key, CA: ca, Database: string(database)})
	if err != nil {
		return "", errors.Trace(err)
	}
	return exportedKeysPrefix + base64.RawURLEncoding.EncodeToString(data), nil
}

// ImportKeys prepares a directory that has no controller, with what ExportKeys returned.
func (d Dir) ImportKeys(exported string) error {
	keys, ok := parseExportedKeys(exported)
	if !ok {
		return errors.Errorf("this is not the whole output of croft controller export-keys, "+
			"which is one word that begins %s", exportedKeysPrefix)
	}
	if _, err := pki.LoadCA(keys.CA); err != nil {
		return err
	}

	return d.populate(func(staging Dir) error {
		if err := durable.WriteFile(staging.path(keyFile), keys.Key); err != nil {
			return err
		}
		if err := durable.WriteFile(staging.path(caFile), keys.CA); err != nil {
			return err
		}
		return staging.rememberDatabase(Database(keys.Database))
	})
}

// parseExportedKeys reports whether a text has all the keys. It gives no reason, since a reason
// could quote a part of the secret.
func parseExportedKeys(exported string) (exportedKeys, bool) {
	encoded, hasPrefix := strings.CutPrefix(strings.TrimSpace(exported), exportedKeysPrefix)
	if !hasPrefix {
		return exportedKeys{}, false
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return exportedKeys{}, false
	}
	var keys exportedKeys
	if err := json.Unmarshal(data, &keys); err != nil {
		return exportedKeys{}, false
	}
	return keys, len(keys.Key) == state.KeySize && keys.Database != ""
}
