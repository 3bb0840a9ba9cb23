package agent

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

// keyring is all that a further controller needs.
type keyring struct {
	Key      []byte `json:"key"`
	CA       []byte `json:"ca"`
	Database string `json:"database"`
}

const keyringPrefix = "croftkeys1_"

// ExportKeys returns, as one word, the controller's authority, its key and its database's URL.
func (d ControllerDir) ExportKeys() (string, error) {
	database, err := d.Database()
	if err != nil {
		return "", err
	}
	if database == "" {
		return "", errors.Errorf("there is no controller on PostgreSQL in %s; only one that was started with --database can have others", d)
	}
	key, err := os.ReadFile(d.path(keyFile))
	if err != nil {
		return "", errors.Trace(err)
	}
	ca, err := os.ReadFile(d.path(caFile))
	if err != nil {
		return "", errors.Trace(err)
	}
	data, _ := json.Marshal(keyring{Key: key, CA: ca, Database: string(database)}) // strings always encode
	return keyringPrefix + base64.RawURLEncoding.EncodeToString(data), nil
}

// ImportKeys readies a directory that has no controller, with what ExportKeys returned.
func (d ControllerDir) ImportKeys(word string) error {
	var ring keyring
	encoded, ok := strings.CutPrefix(strings.TrimSpace(word), keyringPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &ring) != nil || len(ring.Key) != state.KeySize || ring.Database == "" {
		return errors.Errorf("this is not the whole output of croft controller export-keys, which is one word that begins %s", keyringPrefix)
	}
	if _, err := pki.LoadCA(ring.CA); err != nil {
		return err
	}
	return d.populate(func(stage ControllerDir) error {
		if err := durable.WriteFile(stage.path(keyFile), ring.Key); err != nil {
			return err
		}
		if err := durable.WriteFile(stage.path(caFile), ring.CA); err != nil {
			return err
		}
		return durable.WriteFile(stage.path(postgresFile), []byte(ring.Database+"\n"))
	})
}
