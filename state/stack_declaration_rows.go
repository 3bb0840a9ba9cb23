package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A template declares machines by their keys. Croft gives it user data for each, and the template's
// own resources start the instances. A declaration has a machine's id and user data from the first
// plan on. The machine itself is only recorded when the first apply begins.

// A declaration is one machine that a stack's template declares.
type declaration struct {
	key       string
	machineID machine.ID
	token     instance.Token

	// mayRejoin is set while an apply that may replace the instance lets one more agent join.
	mayRejoin bool

	// plannedInstance is the instance that the plan which last set mayRejoin had, if it knew one.
	plannedInstance instance.ID

	// sealedUserData is stored, and not made anew, since an engine would replace the machine if one
	// byte of it changed.
	sealedUserData []byte
}

var declarationColumns = store.NewMapping(func(d *declaration) []store.Binding {
	return []store.Binding{
		store.Bind("key", &d.key),
		store.Bind("machine", &d.machineID),
		store.Bind("token", &d.token),
		store.Bind("armed", &d.mayRejoin),
		store.Bind("planned", &d.plannedInstance),
		store.Bind("user_data", &d.sealedUserData),
	}
})

func (t *stackTx) declarations() ([]declaration, error) {
	return declarationColumns.All(t, `FROM declared WHERE stack = $1 ORDER BY key`, t.id)
}

// eachDeclaration calls fn with each declaration and its machine, which is nil if it is not recorded
// yet. Each machine is read just before its call, since an earlier call may have changed its row.
func (t *stackTx) eachDeclaration(fn func(declaration, *machineRow) error) error {
	declarations, err := t.declarations()
	if err != nil {
		return err
	}
	for _, d := range declarations {
		m, err := t.model.findMachine(d.machineID)
		if err != nil {
			return err
		}
		if err := fn(d, m); err != nil {
			return err
		}
	}
	return nil
}

// declaredMachineIDs returns the stack's recorded machines, by their keys.
func (t *stackTx) declaredMachineIDs() (map[string]machine.ID, error) {
	ids := map[string]machine.ID{}
	err := t.eachDeclaration(func(d declaration, m *machineRow) error {
		if m != nil {
			ids[d.key] = m.ID
		}
		return nil
	})
	return ids, err
}

// undeclaredKeys returns those of a template's keys that the stack has no declaration for yet. A
// stack that is an instance needs none: its machine is a provisioner's, and its settings have the user data.
func (t *stackTx) undeclaredKeys(keys []string) ([]string, error) {
	if t.Instance != nil {
		return nil, nil
	}
	declared, err := store.Values[string](t, `SELECT key FROM declared WHERE stack = $1`, t.id)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(declared, key) }), nil
}

// addDeclarations gives each of some new keys a machine id, and user data that leads to the controller.
func (t *stackTx) addDeclarations(keys []string, controller launch.Controller) error {
	ids, err := t.model.allocateIDs(machine.CloudOwner, len(keys))
	if err != nil {
		return err
	}
	for i, key := range keys {
		d := declaration{key: key, machineID: ids[i], token: instance.NewToken()}
		agent := launch.Agent{Controller: controller, Model: t.modelUUID, Machine: d.machineID, JoinSecret: t.joinSecretOf(d)}
		d.sealedUserData = t.st.keys.seal(t.userDataLabel(key), []byte(agent.UserData()))

		err := t.Exec(`INSERT INTO declared (stack, `+declarationColumns.Names()+`) VALUES ($1, `+declarationColumns.Parameters(2)+`)`,
			declarationColumns.Arguments(&d, t.id)...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) userDataLabel(key string) string {
	return t.label("the user data " + key)
}

func (t *stackTx) joinSecretOf(d declaration) string {
	return t.st.keys.joinSecret(t.modelUUID, d.machineID, d.token)
}

// joinSecrets returns the join secrets of all the stack's machines.
func (t *stackTx) joinSecrets() ([]string, error) {
	if t.Instance != nil {
		return []string{t.Instance.JoinSecret}, nil
	}
	declarations, err := t.declarations()
	if err != nil {
		return nil, err
	}
	var secrets []string
	for _, d := range declarations {
		secrets = append(secrets, t.joinSecretOf(d))
	}
	return secrets, nil
}

// userDataFor returns the user data of some machines, by their keys.
func (t *stackTx) userDataFor(keys []string) (map[string]string, error) {
	userData := map[string]string{}
	if t.Instance != nil {
		for _, key := range keys {
			userData[key] = t.Instance.UserData
		}
		return userData, nil
	}

	declarations, err := t.declarations()
	if err != nil {
		return nil, err
	}
	for _, d := range declarations {
		if !slices.Contains(keys, d.key) {
			continue
		}
		data, err := t.st.keys.unseal(t.userDataLabel(d.key), d.sealedUserData)
		if err != nil {
			return nil, err
		}
		userData[d.key] = string(data)
	}
	if len(userData) < len(keys) {
		return nil, errors.New("the stack's machines were destroyed after the job was queued")
	}
	return userData, nil
}

// forbidRejoinOfDeclared takes back the permission for one more agent to join as a declared machine.
func (t *modelTx) forbidRejoinOfDeclared(m *machineRow) error {
	return t.Exec(`UPDATE declared SET armed = FALSE WHERE token = $1`, m.Attempt.Token)
}
