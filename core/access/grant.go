package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// A Grant gives the people in one of an identity provider's groups a role.
type Grant struct {
	Group string `json:"group"`
	Role  Role   `json:"role"`

	// Models names the only models in which they have the role. If it is empty, they have it in all.
	Models []string `json:"models,omitempty"`
}

// ParseGrant reads GROUP=ROLE[:MODEL,...]. A group's name may itself have the signs = and :.
func ParseGrant(typed string) (Grant, error) {
	split := strings.LastIndex(typed, "=")
	if split < 0 {
		return Grant{}, errors.Errorf("%q is not GROUP=ROLE[:MODEL,...]", text.Line(typed))
	}
	role, models, isLimited := strings.Cut(typed[split+1:], ":")
	grant := Grant{Group: strings.TrimSpace(typed[:split]), Role: Role(strings.TrimSpace(role))}
	if isLimited {
		// An empty name is kept, and so refused. An unset variable in a script must not grant every model.
		for name := range strings.SplitSeq(models, ",") {
			grant.Models = append(grant.Models, strings.TrimSpace(name))
		}
	}
	return grant, errors.Annotatef(grant.validate(), "the grant %q", text.Line(typed))
}

func (g Grant) validate() error {
	if g.Group == "" || !text.IsLine(g.Group) {
		return errors.New("a group's name is one line, and not empty")
	}
	if g.Role == Executor {
		return errors.New("a person cannot have the role executor")
	}
	return Token{Name: "person", Role: g.Role, Models: g.Models}.Validate()
}

// String returns the grant as ParseGrant reads it.
func (g Grant) String() string {
	if len(g.Models) == 0 {
		return g.Group + "=" + string(g.Role)
	}
	return g.Group + "=" + string(g.Role) + ":" + strings.Join(g.Models, ",")
}

// WithGrants returns the token of a person who has some grants, of which there must be at least one. Its own
// role and models are those of the strongest.
func (t Token) WithGrants(grants []Grant) Token {
	t.Grants = slices.SortedStableFunc(slices.Values(grants), func(a, b Grant) int {
		byRole := cmp.Compare(slices.Index(Roles(), a.Role), slices.Index(Roles(), b.Role))
		return cmp.Or(byRole, cmp.Compare(min(len(a.Models), 1), min(len(b.Models), 1)))
	})
	return t.under(t.Grants[0])
}

func (t Token) under(grant Grant) Token {
	t.Role = grant.Role
	t.Models = grant.Models
	return t
}

// Alternatives returns the token under each of its grants, the strongest first. A call is made under one of
// them, so a role in one model never counts in another. A token without grants has only itself.
func (t Token) Alternatives() []Token {
	if len(t.Grants) == 0 {
		return []Token{t}
	}
	alternatives := make([]Token, len(t.Grants))
	for i, grant := range t.Grants {
		alternatives[i] = t.under(grant)
	}
	return alternatives
}

// RoleIn returns the strongest role that the token has in a model, or "" if it has none there.
func (t Token) RoleIn(model string) Role {
	for _, alternative := range t.Alternatives() {
		if alternative.Sees(model) {
			return alternative.Role
		}
	}
	return ""
}

// AllModels names the models in which the token has any role. It returns nil if that is every model.
func (t Token) AllModels() []string {
	var models []string
	for _, alternative := range t.Alternatives() {
		if !alternative.Limited() {
			return nil
		}
		models = append(models, alternative.Models...)
	}
	slices.Sort(models)
	return slices.Compact(models)
}

// ForSession returns the token as a dashboard has it, which is never an admin's.
func (t Token) ForSession() Token {
	withoutAdmin := func(role Role) Role {
		if role == Admin {
			return Operator
		}
		return role
	}

	t.Session = true
	t.Role = withoutAdmin(t.Role)
	t.Grants = slices.Clone(t.Grants)
	for i := range t.Grants {
		t.Grants[i].Role = withoutAdmin(t.Grants[i].Role)
	}
	return t
}
