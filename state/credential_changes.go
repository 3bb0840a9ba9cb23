package state

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// CredentialChange says what is to be set of a credential. A field that is nil leaves that part as
// it is, and one that is empty but not nil clears it.
type CredentialChange struct {
	// Secrets replace all of the credential's keys.
	Secrets model.Secrets

	// Grants name the models that may use the credential, and single stacks as MODEL/STACK.
	Grants []string

	// Plain names the keys whose values are not secret.
	Plain []string
}

// SetCredential stores a credential or changes it. The models that were suspended because their
// cloud refused the credential try again.
func (st *State) SetCredential(ctx context.Context, name string, change CredentialChange) error {
	if err := inventory.ValidateName("credential", name); err != nil {
		return invalid(err)
	}
	if change.Secrets != nil {
		if err := change.Secrets.Validate(); err != nil {
			return invalid(err)
		}
	}
	return st.write(ctx, func(t *tx) error {
		return t.setCredential(name, change)
	})
}

func (t *tx) setCredential(name string, change CredentialChange) error {
	credential, err := t.credentialNamed(name)
	switch {
	case isNotFound(err) && change.Secrets != nil:
		credential = credentialRow{name: name}
	case err != nil:
		return err
	default:
		// The states of stacks may hold the present values, which must stay masked.
		if err := t.rememberSecretsOfStacksUsing(name); err != nil {
			return err
		}
	}

	if err := credential.apply(change, t.Now()); err != nil {
		return err
	}
	if err := t.saveCredential(credential); err != nil {
		return err
	}

	// This comes before the grants are replaced, so that a model which loses its grant hears too.
	if err := t.notifyModelsGranted(name); err != nil {
		return err
	}
	if change.Grants != nil {
		if err := t.replaceGrants(name, change.Grants); err != nil {
			return err
		}
	}

	clouds, err := t.cloudsUsingCredential(name)
	if err != nil {
		return err
	}
	for _, cloud := range clouds {
		if err := t.markCloudChanged(cloud); err != nil {
			return err
		}
	}
	return nil
}

// apply makes a change to the credential's values, and to its list of plain keys.
func (c *credentialRow) apply(change CredentialChange, now time.Time) error {
	if change.Secrets != nil {
		replaced, _ := c.secrets.Split(c.plainKeys)
		neverInUse := func(string) bool { return false }
		c.former = c.former.WithRetired(replaced, now, neverInUse)
		c.secrets = change.Secrets
	}

	lacksKey := func(key string) bool {
		_, has := c.secrets[key]
		return !has
	}
	if slices.ContainsFunc(change.Plain, lacksKey) {
		// The message does not repeat the key, which may be a value in the wrong place.
		return refuse(errors.NotValid, "--plain names a key that credential %q lacks; it has %s",
			c.name, text.JoinAll(slices.Sorted(maps.Keys(c.secrets))))
	}
	if change.Plain != nil {
		c.plainKeys = sortedUnique(change.Plain)
	}

	// A mark goes with its key. If the key comes back, it may well be a secret.
	c.plainKeys = slices.DeleteFunc(c.plainKeys, lacksKey)
	return nil
}

func (t *tx) cloudsUsingCredential(name string) ([]string, error) {
	return store.Values[string](t, `SELECT name FROM clouds WHERE credential = $1 ORDER BY name`, name)
}

// RemoveCredential removes a credential that no cloud, pool or stack uses.
func (st *State) RemoveCredential(ctx context.Context, name string) error {
	return st.write(ctx, func(t *tx) error {
		clouds, err := t.cloudsUsingCredential(name)
		if err != nil {
			return err
		}
		if len(clouds) > 0 {
			return refuse(ErrConflict, "credential %q is in use by cloud %s; remove the cloud first", name, text.JoinAll(clouds))
		}
		if err := t.checkNoPoolUsesCredential(name); err != nil {
			return err
		}
		if err := t.checkNoForgeUsesCredential(name); err != nil {
			return err
		}
		if err := t.checkNoWebhookUsesCredential(name); err != nil {
			return err
		}
		if err := t.checkSSODoesNotUseCredential(name); err != nil {
			return err
		}
		if err := t.checkNoStackUsesCredential(name); err != nil {
			return err
		}

		removed, err := t.ExecTouched(`DELETE FROM credentials WHERE name = $1`, name)
		if err != nil {
			return err
		}
		if !removed {
			return t.notFoundInController("credential", name, listCredentialNames)
		}
		return nil
	})
}

func (t *tx) checkNoStackUsesCredential(name string) error {
	stacks, err := t.stacksWhere(`TRUE`)
	if err != nil {
		return err
	}
	for _, s := range stacks {
		if slices.Contains(s.Credentials, name) {
			return refuse(ErrConflict, "credential %q is in use by stack %s; "+
				"take it away with: croft stack set %[2]s --unset-credential %[1]s -m %[3]s", name, s.Name, s.modelName)
		}
	}
	return nil
}
