// Package access describes who may use a controller. It is not offered to other
// programs.
package access

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
)

// Role is what the holder of a token may do.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Executor Role = "executor"
)

// The names of the tokens that a controller makes for itself.
const (
	AdminName   = "admin"
	BuiltInName = "built-in"
)

// Token is what is known of a token, which is not its secret.
type Token struct {
	Name    string
	Role    Role
	Tags    job.Tags
	Created time.Time
}

// Reserved reports whether a token's name is the controller's own.
func Reserved(name string) bool { return name == AdminName || name == BuiltInName }

// Validate refuses a token that a user may not create.
func (t Token) Validate() error {
	switch {
	case t.Role != Admin && t.Role != Executor:
		return errors.Errorf("%q is not a role; choose from admin, executor", t.Role)
	case t.Role != Executor && len(t.Tags) > 0:
		return errors.New("only an executor's token has tags")
	case Reserved(t.Name):
		return errors.Errorf("the name %q is the controller's own; choose another", t.Name)
	}
	if err := model.ValidateName("token", t.Name); err != nil {
		return err
	}
	return t.Tags.Validate()
}
