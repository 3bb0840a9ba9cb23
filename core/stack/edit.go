package stack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// An Edit is a user's change to a stack's settings. What the edit does not mention stays as it is.
// If an edit both unsets and sets a name, the name ends up set.
type Edit struct {
	// Set has the settings to add or to replace. Its Template has no name if the stack is to keep
	// the template that it has.
	Set Settings

	// Typed has variables as a user typed them. They can be read only once the template is known,
	// since their types decide how. They beat the variables in Set.
	Typed map[string]string

	// Each of these lists names settings to remove. The stack must have every one.
	UnsetVariables   []string
	UnsetEnv         []string
	UnsetCredentials []string
	UnsetTags        []string
}

// Merge returns the settings after an edit, and does not change s. The caller passes the template
// that the stack has after the edit, and the result is checked against that template.
func (s Settings) Merge(edit Edit, t template.Template) (Settings, error) {
	merged, err := s.withEdit(edit)
	if err != nil {
		return Settings{}, err
	}
	merged.Template = t.Ref

	for _, name := range slices.Sorted(maps.Keys(edit.Typed)) {
		parameter, err := t.Parameter(name)
		if err != nil {
			return Settings{}, err
		}
		value, err := parameter.Read(edit.Typed[name])
		if err != nil {
			return Settings{}, err
		}
		merged.Variables[name] = value
	}

	if err := checkLeftOverVariables(s.Variables, merged.Variables, t); err != nil {
		return Settings{}, err
	}
	if err := merged.validate(t.Module); err != nil {
		return Settings{}, err
	}
	return merged, nil
}

// withEdit applies the parts of an edit that need no template. The maps of the result are new, and
// are never nil.
func (s Settings) withEdit(edit Edit) (Settings, error) {
	variables, err := editMap("variable", s.Variables, edit.Set.Variables, edit.UnsetVariables)
	if err != nil {
		return Settings{}, err
	}
	env, err := editMap("environment variable", s.Env, edit.Set.Env, edit.UnsetEnv)
	if err != nil {
		return Settings{}, err
	}
	tags, err := editMap("executor tag", s.Tags, edit.Set.Tags, edit.UnsetTags)
	if err != nil {
		return Settings{}, err
	}
	credentials, err := editMap("credential", setOf(s.Credentials), setOf(edit.Set.Credentials), edit.UnsetCredentials)
	if err != nil {
		return Settings{}, err
	}
	return Settings{
		Variables:   variables,
		Env:         env,
		Credentials: slices.Sorted(maps.Keys(credentials)),
		Tags:        tags,
		FreshState:  s.FreshState || edit.Set.FreshState,
		Workspace:   cmp.Or(edit.Set.Workspace, s.Workspace),
		Instance:    cmp.Or(edit.Set.Instance, s.Instance),
	}, nil
}

// editMap returns a copy of the current map without the names in unset, and with the entries of
// set. The argument what is the noun for one entry in an error.
func editMap[M ~map[string]V, V any](what string, current, set M, unset []string) (M, error) {
	edited := M{}
	maps.Copy(edited, current)
	for _, name := range unset {
		if _, isSet := current[name]; !isSet {
			advice := text.Suggest(name, slices.Sorted(maps.Keys(current)))
			return nil, errors.Errorf("the stack does not set the %s %q; %s", what, name, advice)
		}
		delete(edited, name)
	}
	maps.Copy(edited, set)
	return edited, nil
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// checkLeftOverVariables refuses variables that the stack keeps from before an edit, and that its
// new template does not have. The user has not just typed those names, so the error says how to
// drop them, and does not suggest another spelling.
func checkLeftOverVariables(before, after template.Values, t template.Template) error {
	var leftOver []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		isKept := after[name] != nil
		if _, err := t.Parameter(name); err != nil && isKept {
			leftOver = append(leftOver, name)
		}
	}
	if len(leftOver) == 0 {
		return nil
	}
	return errors.Errorf("template %s has no variable %s; add: --unset-var %s",
		t.Ref, text.Join(leftOver), strings.Join(leftOver, " --unset-var "))
}
