// Package servertest gives the tests of the API server and its parts a real database to work on.
package servertest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// ControllerName is the name of the controller that has opened the database.
const ControllerName peer.Name = "a"

// Database is a new SQLite database, with the cloud "local" and the model "default" on it.
type Database struct {
	State *state.State

	// Model is the model "default".
	Model *state.Model

	t *testing.T
}

// NewDatabase returns a database whose local cloud has a type. It is closed when the test ends.
func NewDatabase(t *testing.T, cloudType model.CloudType) *Database {
	st, err := state.Open(t.Context(), state.Config{
		Location: state.Location{Path: filepath.Join(t.TempDir(), "croft.db")},
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: ControllerName},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })

	localCloud := func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: cloudType} }
	require.NoError(t, st.Initialize(t.Context(), localCloud))
	found, err := st.FindModel(t.Context(), model.DefaultName)
	require.NoError(t, err)
	return &Database{State: st, Model: st.Model(found.UUID), t: t}
}

// CreateToken creates a token, and returns its secret.
func (d *Database) CreateToken(token access.Token) string {
	secret, err := d.State.CreateToken(d.t.Context(), token)
	require.NoError(d.t, err)
	return secret
}

// AddMachine adds one machine or container to the default model. For a container on a new host, it
// adds both and returns the container.
func (d *Database) AddMachine(placement machine.Placement) machine.ID {
	ids, err := d.Model.AddMachines(d.t.Context(), "", state.NewMachines{Count: 1, Placement: placement})
	require.NoError(d.t, err)
	return ids[len(ids)-1]
}

// BeginStart commits an attempt to start a machine, as its provisioner would. The result has the
// join secret of the machine's agent.
func (d *Database) BeginStart(id machine.ID) *launch.Params {
	begin := provision.Begin{Machine: id, Attempt: inventory.Attempt{Token: instance.NewToken()}}
	return d.Commit(begin).Params
}

// Commit commits one change, as the provisioner of the model's cloud would.
func (d *Database) Commit(change provision.Change) provision.Result {
	results, err := d.Model.Provisioner(machine.CloudOwner).Commit(d.t.Context(), []provision.Change{change})
	require.NoError(d.t, err)
	return results[0]
}
