package state

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A grant lets the pools and stacks of one model use a credential. One that is written MODEL/STACK lets only
// the stack of that name do so. It can be given before the stack is added, and goes when the stack is removed.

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
		for _, grantee := range models {
			modelUUID, stackName, err := t.parseGrantee(grantee)
			if err != nil {
				return err
			}
			if err := t.deleteGrant(name, modelUUID, stackName); err != nil {
				return err
			}
			t.notifySettings(modelUUID)
		}
		return nil
	})
}

// deleteGrant takes a credential from one stack or, if none is named, from a model and all its stacks.
func (t *tx) deleteGrant(credential string, modelUUID model.UUID, stackName string) error {
	err := t.Exec(`DELETE FROM stack_grants WHERE credential = $1 AND model = $2 AND (stack = $3 OR $3 = '')`,
		credential, modelUUID, stackName)
	if err != nil {
		return err
	}
	if stackName == "" {
		return t.Exec(`DELETE FROM grants WHERE credential = $1 AND model = $2`, credential, modelUUID)
	}
	return nil
}

func (t *tx) replaceGrants(credential string, models []string) error {
	if err := t.Exec(`DELETE FROM stack_grants WHERE credential = $1`, credential); err != nil {
		return err
	}
	if err := t.Exec(`DELETE FROM grants WHERE credential = $1`, credential); err != nil {
		return err
	}
	return t.addGrants(credential, models)
}

func (t *tx) addGrants(credential string, models []string) error {
	for _, grantee := range models {
		modelUUID, stackName, err := t.parseGrantee(grantee)
		if err != nil {
			return err
		}
		if stackName == "" {
			err = t.Exec(`INSERT INTO grants (credential, model) VALUES ($1, $2) ON CONFLICT DO NOTHING`, credential, modelUUID)
		} else {
			err = t.Exec(`INSERT INTO stack_grants (credential, model, stack) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
				credential, modelUUID, stackName)
		}
		if err != nil {
			return err
		}
		t.notifySettings(modelUUID)
	}
	return nil
}

// parseGrantee reads MODEL or MODEL/STACK. The name of the stack is empty for a whole model.
func (t *tx) parseGrantee(grantee string) (_ model.UUID, stackName string, _ error) {
	modelName, stackName, namesStack := strings.Cut(grantee, "/")
	if namesStack {
		if err := inventory.ValidateName("stack", stackName); err != nil {
			return "", "", invalid(err)
		}
	}
	modelUUID, err := t.modelToGrant(modelName)
	return modelUUID, stackName, err
}

// modelToGrant returns the UUID of the model that a grant names. It refuses an empty name, which
// elsewhere stands for the default model, but here is more likely a shell variable that was not set.
func (t *tx) modelToGrant(name string) (model.UUID, error) {
	if name == "" {
		return "", refuse(errors.NotValid, "the name of a model is empty")
	}
	m, err := t.modelNamed(name)
	if isNotFound(err) {
		return "", refuse(errors.NotFound, "%v\nto create it, run: croft model add %s", err, text.Line(name))
	}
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
		t.notifySettings(modelUUID)
	}
	return nil
}

// checkGrantedToStack refuses a credential that neither the stack nor its model has been granted.
func (t *stackTx) checkGrantedToStack(credential string) error {
	granted, err := store.Value[bool](t, `SELECT EXISTS (SELECT 1 FROM grants WHERE credential = $1 AND model = $2)
		OR EXISTS (SELECT 1 FROM stack_grants WHERE credential = $1 AND model = $2 AND stack = $3)`, credential, t.modelUUID, t.Name)
	if err != nil || granted {
		return err
	}
	refusal := refuse(ErrConflict, "credential %q is not granted to model %s, nor to its stack %s; "+
		"grant it with: croft credential grant %[1]s %[2]s/%[3]s", credential, t.model.Name, t.Name)
	return errors.WithType(refusal, errNotGranted)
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
