package stack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// An Edit is a user's change to a stack's settings. What the edit does not mention stays as it is.
// If an edit both unsets and sets a name, the name ends up set.
//
// The edit of a job that waits for its turn is stored as JSON.
type Edit struct {
	// Set has the settings to add or to replace. Its Template has no name if the stack is to keep
	// the template that it has.
	Set Settings `json:"set"`

	// Typed has variables as a user typed them. They can be read only once the template is known,
	// since their types decide how. They beat the variables in Set.
	Typed map[string]string `json:"typed,omitempty"`

	// Each of these lists names settings to remove. The stack must have every one.
	UnsetVariables   []string `json:"unset_variables,omitempty"`
	UnsetEnv         []string `json:"unset_env,omitempty"`
	UnsetCredentials []string `json:"unset_credentials,omitempty"`
	UnsetTags        []string `json:"unset_tags,omitempty"`

	// ForRun is set for the edit of a plain engine's run. Its variables last only until the next such run.
	ForRun bool `json:"for_run,omitempty"`

	// Source takes the place of a template. Policy has keys of PolicyOptions, as a user typed them.
	// Merge looks at neither.
	Source *template.Upload  `json:"-"`
	Policy map[string]string `json:"-"`
}

// NamesSettings reports whether the edit sets or unsets any setting.
func (e Edit) NamesSettings() bool {
	namesVariables := len(e.Set.Variables)+len(e.Typed)+len(e.UnsetVariables) > 0
	return namesVariables || e.ChoosesCode() || e.Set.Workspace != "" || e.Set.FreshState
}

// ChoosesCode reports whether the edit could change what an engine runs, or with which rights. Any
// other edit only gives values to variables.
func (e Edit) ChoosesCode() bool {
	set := e.Set
	choosesModule := e.Source != nil || set.Template.Name != ""
	choosesInputs := len(set.VarsFrom) > 0
	setsSurroundings := len(set.Env)+len(set.Credentials)+len(set.Tags) > 0
	unsetsSurroundings := len(e.UnsetEnv)+len(e.UnsetCredentials)+len(e.UnsetTags) > 0
	return choosesModule || choosesInputs || setsSurroundings || unsetsSurroundings
}

// WithoutUndeclared returns the edit, with those of the current variables unset that a module does not declare.
func (e Edit) WithoutUndeclared(current Settings, module template.Module) Edit {
	if e.ForRun {
		current.Variables = nil // Merge sets those aside.
	}
	e.UnsetVariables = slices.Concat(e.UnsetVariables, undeclaredVariables(current, module))
	return e
}

// Merge returns the settings after an edit, and does not change s. The caller passes the template
// that the stack has after the edit, and the result is checked against that template.
func (s Settings) Merge(edit Edit, t template.Template) (Settings, error) {
	if edit.ForRun {
		var err error
		s, err = s.preparedForRun(edit.Set.Variables, t.Module)
		if err != nil {
			return Settings{}, err
		}
	}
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

	if err := checkLeftOverVariables(s, merged, t); err != nil {
		return Settings{}, err
	}
	if err := merged.validate(t.Module); err != nil {
		return Settings{}, err
	}
	return merged, nil
}

// withEdit applies the parts of an edit that need no template. The maps of the result are new.
func (s Settings) withEdit(edit Edit) (Settings, error) {
	variables, varsFrom, err := s.variablesAfter(edit)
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
	edited := Settings{
		Variables:   variables,
		Overridden:  s.overriddenAfter(edit),
		VarsFrom:    varsFrom,
		Env:         env,
		Credentials: slices.Sorted(maps.Keys(credentials)),
		Tags:        tags,
		FreshState:  s.FreshState || edit.Set.FreshState,
		Workspace:   cmp.Or(edit.Set.Workspace, s.Workspace),
		Instance:    cmp.Or(edit.Set.Instance, s.Instance),
	}
	return edited.WithInputs(s.Inputs), nil
}

// variablesAfter returns the variables that have values after an edit, and those that take outputs.
// A variable is one or the other, so an edit that makes it one takes it from the other.
func (s Settings) variablesAfter(edit Edit) (template.Values, inventory.OutputRefs, error) {
	varsFrom := inventory.OutputRefs{}
	maps.Copy(varsFrom, s.VarsFrom)

	var unsetValues []string
	for _, name := range edit.UnsetVariables {
		if s.VarsFrom[name] == "" {
			unsetValues = append(unsetValues, name)
		}
		delete(varsFrom, name)
	}
	variables, err := editMap("variable", s.Variables, edit.Set.Variables, unsetValues)
	if err != nil {
		return nil, nil, err
	}

	isGivenValue := func(name string, _ inventory.OutputRef) bool {
		_, isTyped := edit.Typed[name]
		return isTyped || edit.Set.Variables[name] != nil
	}
	maps.DeleteFunc(varsFrom, isGivenValue)
	for name, ref := range edit.Set.VarsFrom {
		if isGivenValue(name, ref) {
			return nil, nil, errors.Errorf("variable %q is given both a value and the output %s", name, ref)
		}
		delete(variables, name)
		varsFrom[name] = ref
	}
	if len(varsFrom) == 0 {
		return variables, nil, nil
	}
	return variables, varsFrom, nil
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
func checkLeftOverVariables(before, after Settings, t template.Template) error {
	leftOver := slices.DeleteFunc(undeclaredVariables(before, t.Module), func(name string) bool {
		return after.Variables[name] == nil && after.VarsFrom[name] == ""
	})
	if len(leftOver) == 0 {
		return nil
	}
	return errors.Errorf("template %s has no variable %s; add: --unset-var %s",
		t.Ref, text.Join(leftOver), strings.Join(leftOver, " --unset-var "))
}

// undeclaredVariables returns the variables that some settings give, and that a module does not declare.
func undeclaredVariables(s Settings, module template.Module) []string {
	given := slices.Concat(slices.Sorted(maps.Keys(s.Variables)), slices.Sorted(maps.Keys(s.VarsFrom)))
	return slices.DeleteFunc(given, func(name string) bool {
		_, err := module.Parameter(name)
		return err == nil
	})
}
