// Package access describes who may use a controller, and what they did.
//
// Begin with [Token], which stands for a caller and has a [Role]. An [AuditEntry] records one
// request that a token made. With single sign-on, [SSO] gives a [Person] the [Grant] of each group.
//
// It is not offered to other programs.
package access

import (
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
)

// The names of the two tokens that each controller makes for itself: one for its owner, and one
// for its built-in executor.
const (
	AdminName   = "admin"
	BuiltInName = job.BuiltIn
)

// maxModels is the most models that a token can be limited to.
const maxModels = 100

// Token describes an API token. It does not hold the token's secret.
type Token struct {
	Name string
	Role Role

	// Tags are only for an executor's token. They decide which jobs the executor may take.
	Tags job.Tags

	// Models names the only models that the token may use. If Models is empty, the token may use
	// every model.
	Models []string

	// Grants are only for the login of a person who has signed in. They give that person a role in each model.
	Grants []Grant

	Created time.Time

	// Expires is zero for a token that never expires.
	Expires time.Time

	// Controller names the controller that made the token for itself. It is empty for a token that
	// a user created.
	Controller peer.Name

	// Session is set if the caller is a dashboard's session, which acts in the token's name.
	Session bool
}

// Reserved reports whether a name is that of a token which a controller makes for itself.
func Reserved(name string) bool {
	return name == AdminName || name == BuiltInName
}

// IsLogin reports whether the token is the login of a person who has signed in.
func (t Token) IsLogin() bool {
	return len(t.Grants) > 0
}

// Limited reports whether the token may use only some models.
func (t Token) Limited() bool {
	return len(t.Models) > 0
}

// Sees reports whether the token may use the model of that name.
func (t Token) Sees(model string) bool {
	return !t.Limited() || slices.Contains(t.Models, model)
}

// SeesMachineOf reports whether the token may know of a machine in a model that it sees. ClaimedBy names the
// user who has claimed that machine or its host, and is empty if nobody has.
func (t Token) SeesMachineOf(claimedBy string) bool {
	return t.Role != Member || claimedBy == t.Name
}

// Validate refuses a token that a user may not create.
func (t Token) Validate() error {
	switch {
	case !slices.Contains(Roles(), t.Role):
		return errors.Errorf("%q is not a role; choose from %s", t.Role, text.JoinAll(Roles()))
	case t.Role != Executor && len(t.Tags) > 0:
		return errors.New("only an executor's token has tags")
	case t.Role == Executor && t.Limited():
		return errors.New("an executor's token is limited by its tags, and not to models")
	case len(t.Models) > maxModels:
		return errors.Errorf("a token is limited to at most %d models", maxModels)
	case Reserved(t.Name):
		return errors.Errorf("the name %q is the controller's own; choose another", t.Name)
	}

	for _, model := range t.Models {
		if err := inventory.ValidateName("model", model); err != nil {
			return err
		}
	}
	if err := inventory.ValidateName("token", t.Name); err != nil {
		return err
	}
	return t.Tags.Validate()
}
