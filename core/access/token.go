// Package access describes who may use a controller, and what they did. It is not
// offered to other programs.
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

// Role is what the holder of a token may do.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Viewer   Role = "viewer"
	Executor Role = "executor"
)

// Roles lists the roles.
func Roles() []Role { return []Role{Admin, Operator, Viewer, Executor} }

// Covers reports whether the role may do all that another may.
func (r Role) Covers(other Role) bool {
	return r == other || (r == Admin && other == Operator) || ((r == Admin || r == Operator) && other == Viewer)
}

// The names of the tokens that each controller makes for itself.
const (
	AdminName   = "admin"
	BuiltInName = job.BuiltIn
)

// Token is what is known of a token, which is not its secret.
type Token struct {
	Name string
	Role Role
	Tags job.Tags

	// Models are the names of the only models that it may use, unless there are none.
	Models []string

	// Expires is zero for never.
	Created, Expires time.Time

	// Controller is set for the tokens that a controller makes for itself.
	Controller peer.Name

	// Session is set if a dashboard is calling in the token's name.
	Session bool
}

// Reserved reports whether a token's name is the controller's own.
func Reserved(name string) bool { return name == AdminName || name == BuiltInName }

// Limited reports whether the token is only for some models.
func (t Token) Limited() bool { return len(t.Models) > 0 }

// Sees reports whether the token may use a model.
func (t Token) Sees(model string) bool { return !t.Limited() || slices.Contains(t.Models, model) }

// Validate refuses a token that a user may not create.
func (t Token) Validate() error {
	const maxModels = 100
	switch {
	case !slices.Contains(Roles(), t.Role):
		return errors.Errorf("%q is not a role; choose from %s", t.Role, text.Join(Roles()))
	case t.Role != Executor && len(t.Tags) > 0:
		return errors.New("only an executor's token has tags")
	case t.Role == Executor && t.Limited():
		return errors.New("an executor's token is limited by its tags, and not to models")
	case len(t.Models) > maxModels:
		return errors.Errorf("a token is limited to at most %d models", maxModels)
	case Reserved(t.Name):
		return errors.Errorf("the name %q is the controller's own; choose another", t.Name)
	}
	for _, name := range t.Models {
		if err := inventory.ValidateName("model", name); err != nil {
			return err
		}
	}
	if err := inventory.ValidateName("token", t.Name); err != nil {
		return err
	}
	return t.Tags.Validate()
}
