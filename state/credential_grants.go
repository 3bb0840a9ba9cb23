package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

// A grant lets the pools and stacks of one model use a credential.

// errNotGranted marks the refusal of a credential that a model has not been granted.
const errNotGranted = errors.ConstError("not granted")

// GrantCredential lets the pools and stacks of more models use a credential.
func (st *State) GrantCredential(ctx context.Context, name string, models []string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.credentialNamed(name); err != nil {
			return err
		}
		return t.addGrants(name, models)
	})
}

// RevokeCredential takes a credential from some models. Their scripts and jobs do not get it again.
func (st *State) RevokeCredential(ctx context.Context, name string, models []string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.credentialNamed(name); err != nil {
			return err
		}
		for _, modelName := range models {
			modelUUID, err := t.modelToGrant(modelName)
			if err != nil {
				return err
			}
			if err := t.Exec(`DELETE FROM grants WHERE credential = $1 AND model = $2`, name, modelUUID); err != nil {
				return err
			}
			t.Notify(topicOf(modelUUID, modelTopic))
		}
		return nil
	})
}

func (t *tx) replaceGrants(credential string, models []string) error {
	if err := t.Exec(`DELETE FROM grants WHERE credential = $1`, credential); err != nil {
		return err
	}
	return t.addGrants(credential, models)
}

func (t *tx) addGrants(credential string, models []string) error {
	for _, modelName := range models {
		modelUUID, err := t.modelToGrant(modelName)
		if err != nil {
			return err
		}
		err = t.Exec(`INSERT INTO grants (credential, model) VALUES ($1, $2) ON CONFLICT DO NOTHING`, credential, modelUUID)
		if err != nil {
			return err
		}
		t.Notify(topicOf(modelUUID, modelTopic))
	}
	return nil
}

// modelToGrant returns the UUID of the model that a grant names. It refuses an empty name, which
// elsewhere stands for the default model, but here is more likely a shell variable that was not set.
func (t *tx) modelToGrant(name string) (model.UUID, error) {
	if name == "" {
		return "", refuse(errors.NotValid, "the name of a model is empty")
	}
	m, err := t.modelNamed(name)
	if err != nil {
		return "", err
	}
	return m.UUID, nil
}

// notifyModelsGranted has the agents of each model that may use a credential ask for it again.
func (t *tx) notifyModelsGranted(credential string) error {
	models, err := store.Values[model.UUID](t, `SELECT model FROM grants WHERE credential = $1`, credential)
	if err != nil {
		return err
	}
	for _, modelUUID := range models {
		t.Notify(topicOf(modelUUID, modelTopic))
	}
	return nil
}

// checkGranted refuses a credential that the model has not been granted.
func (t *modelTx) checkGranted(credential string) error {
	granted, err := t.modelsGranted(credential)
	if err != nil {
		return err
	}
	if slices.Contains(granted, t.Name) {
		return nil
	}
	refusal := refuse(ErrConflict,
		"credential %q is not granted to model %s; grant it with: croft credential grant %[1]s %[2]s", credential, t.Name)
	return errors.WithType(refusal, errNotGranted)
}
