package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
)

// GrantCredential lets the pools and stacks of more models use a credential.
func (st *State) GrantCredential(ctx context.Context, name string, models []string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.credential(name); err != nil {
			return err
		}
		return t.addGrants(name, models)
	})
}

// RevokeCredential takes a credential from some models. Their scripts and jobs do not get it again.
func (st *State) RevokeCredential(ctx context.Context, name string, models []string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.credential(name); err != nil {
			return err
		}
		for _, modelName := range models {
			uuid, err := t.granteeNamed(modelName)
			if err != nil {
				return err
			}
			if err := t.exec(`DELETE FROM grants WHERE credential = $1 AND model = $2`, name, uuid); err != nil {
				return err
			}
			t.notify(topic{kind: modelTopic, model: uuid})
		}
		return nil
	})
}

func (t *tx) replaceGrants(credential string, models []string) error {
	if err := t.exec(`DELETE FROM grants WHERE credential = $1`, credential); err != nil {
		return err
	}
	return t.addGrants(credential, models)
}

func (t *tx) addGrants(credential string, models []string) error {
	for _, name := range models {
		uuid, err := t.granteeNamed(name)
		if err != nil {
			return err
		}
		if err := t.exec(`INSERT INTO grants (credential, model) VALUES ($1, $2) ON CONFLICT DO NOTHING`, credential, uuid); err != nil {
			return err
		}
		t.notify(topic{kind: modelTopic, model: uuid})
	}
	return nil
}

// granteeNamed refuses an empty name, which elsewhere stands for the default model. Here it is more
// likely a variable that was not set.
func (t *tx) granteeNamed(name string) (model.UUID, error) {
	if name == "" {
		return "", refuse(errors.NotValid, "the name of a model is empty")
	}
	m, err := t.modelNamed(name)
	if err != nil {
		return "", err
	}
	return m.UUID, nil
}

// notifyGrantees has the agents of the models that have a credential ask for their keys again.
func (t *tx) notifyGrantees(credential string) error {
	models, err := column[model.UUID](t, `SELECT model FROM grants WHERE credential = $1`, credential)
	if err != nil {
		return err
	}
	for _, uuid := range models {
		t.notify(topic{kind: modelTopic, model: uuid})
	}
	return nil
}

// grantees names the models that may use a credential.
func (t *tx) grantees(credential string) ([]string, error) {
	return column[string](t, `SELECT name FROM grants JOIN models ON uuid = model
		WHERE credential = $1 AND name IS NOT NULL ORDER BY name`, credential)
}

const errNotGranted = errors.ConstError("not granted")

func (t *modelTx) checkGranted(credential string) error {
	granted, err := t.grantees(credential)
	if err != nil {
		return err
	}
	if slices.Contains(granted, t.Name) {
		return nil
	}
	refusal := refuse(ErrConflict, "credential %q is not granted to model %s; grant it with: croft credential grant %[1]s %[2]s",
		credential, t.Name)
	return errors.WithType(refusal, errNotGranted)
}
