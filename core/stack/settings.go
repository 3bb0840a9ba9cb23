// Package stack describes a template in use: its settings, its state, and the
// resources that its state lacks. It is not offered to other programs.
package stack

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// MaxSettings is the most bytes that a stack's settings have, in JSON.
const MaxSettings = 1 << 20

// Settings are all that a user says about a stack.
type Settings struct {
	Template    template.Ref      `json:"template"`
	Variables   template.Values   `json:"variables,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Credentials []string          `json:"credentials,omitempty"`
	Tags        job.Tags          `json:"tags,omitempty"`

	// FreshState confirms that a template with a backend of its own is to start
	// from an empty state.
	FreshState bool `json:"fresh_state,omitempty"`

	// Workspace is what terraform.workspace is. It is empty until a user has chosen one.
	Workspace string `json:"workspace,omitempty"`

	// Instance is nil for a stack that a user added.
	Instance *Instance `json:"instance,omitempty"`
}

// An Edit is merged into settings. What it takes away goes first.
type Edit struct {
	// Set's template stays as it is if it has no name.
	Set Settings

	// Typed are variables as they were typed. They beat those of Set.
	Typed map[string]string

	UnsetVariables, UnsetEnv, UnsetCredentials, UnsetTags []string
}

// Merge returns the settings after an edit, checked against the template that
// they then have.
func (s Settings) Merge(edit Edit, t template.Template) (Settings, error) {
	out := Settings{
		Template:   t.Ref,
		FreshState: s.FreshState || edit.Set.FreshState,
		Workspace:  cmp.Or(edit.Set.Workspace, s.Workspace),
		Instance:   cmp.Or(edit.Set.Instance, s.Instance),
	}
	var err error
	if out.Variables, err = merge("variable", s.Variables, edit.Set.Variables, edit.UnsetVariables); err != nil {
		return Settings{}, err
	}
	if out.Env, err = merge("environment variable", s.Env, edit.Set.Env, edit.UnsetEnv); err != nil {
		return Settings{}, err
	}
	if out.Tags, err = merge("executor tag", s.Tags, edit.Set.Tags, edit.UnsetTags); err != nil {
		return Settings{}, err
	}
	credentials, err := merge("credential", setOf(s.Credentials), setOf(edit.Set.Credentials), edit.UnsetCredentials)
	if err != nil {
		return Settings{}, err
	}
	out.Credentials = slices.Sorted(maps.Keys(credentials))
	for _, name := range slices.Sorted(maps.Keys(edit.Typed)) {
		p, err := t.Parameter(name)
		if err != nil {
			return Settings{}, err
		}
		if out.Variables[name], err = p.Read(edit.Typed[name]); err != nil {
			return Settings{}, err
		}
	}
	leftOver := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Variables)), func(name string) bool {
		_, err := t.Parameter(name)
		return err == nil || out.Variables[name] == nil
	})
	if len(leftOver) > 0 {
		return Settings{}, errors.Errorf("template %s has no variable %s; add: --unset-var %s", t.Ref, text.Join(leftOver), strings.Join(leftOver, " --unset-var "))
	}
	return out, out.validate(t.Module)
}

func merge[M ~map[string]V, V any](what string, old, set M, unset []string) (M, error) {
	merged := M{}
	maps.Copy(merged, old)
	for _, name := range unset {
		if _, ok := old[name]; !ok {
			return nil, errors.Errorf("the stack does not set the %s %q; %s", what, name, text.Suggest(name, slices.Sorted(maps.Keys(old))))
		}
		delete(merged, name)
	}
	maps.Copy(merged, set)
	return merged, nil
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (s Settings) validate(m template.Module) error {
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		p, err := m.Parameter(name)
		if err != nil {
			return err
		}
		if err := p.Check(s.Variables[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if err := CheckEnv(name, s.Env[name]); err != nil {
			return err
		}
	}
	if encoded, err := json.Marshal(s); err != nil || len(encoded) > MaxSettings {
		return errors.Errorf("a stack's variables and environment have at most %d KiB", MaxSettings>>10)
	}
	if s.Workspace != "" && !workspaceName().MatchString(s.Workspace) {
		return errors.Errorf("%q is not a name for a workspace; it has 1 to 90 letters, digits and _ . -", s.Workspace)
	}
	return s.Tags.Validate()
}

// DefaultWorkspace is the workspace that an engine uses unless it is told of another.
const DefaultWorkspace = "default"

// NamedWorkspace returns the workspace that an engine must be told of, or "" for its default one.
func (s Settings) NamedWorkspace() string {
	if s.Workspace == DefaultWorkspace {
		return ""
	}
	return s.Workspace
}

// Missing names the required variables that neither the settings, the module's
// own files, nor the environment give.
func (s Settings) Missing(m template.Module, env map[string]string) (names []string) {
	for _, p := range m.Parameters {
		_, inEnv := env["TF_VAR_"+p.Name]
		if p.Default == nil && s.Variables[p.Name] == nil && !inEnv && !slices.Contains(m.Preset, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

var (
	workspaceName = text.Pattern(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,89}$`)

	envName = text.Pattern(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

	// These would put the state, or the providers, where Croft does not look.
	reservedEnv  = []string{"TF_CLI_CONFIG_FILE", "TF_DATA_DIR", "TF_ENCRYPTION", "TF_PLUGIN_CACHE_DIR"}
	reservedArgs = text.Pattern(`(^|[\s"'])--?(state|backend|chdir)`)
)

// CheckEnv refuses an environment variable that an engine cannot be given.
func CheckEnv(name, value string) error {
	const maxValue = 120 << 10 // Linux passes no more than 128 KiB for each
	switch {
	case !envName().MatchString(name):
		return errors.Errorf("%q is not a name for an environment variable", name)
	case strings.ContainsRune(value, 0) || len(value) > maxValue:
		return errors.Errorf("the value of %s is not text of at most %d KiB", name, maxValue>>10)
	case name == "TF_WORKSPACE":
		return errors.Errorf("a stack cannot set %s; give it --workspace", name)
	case slices.Contains(reservedEnv, name):
		return errors.Errorf("a stack cannot set %s: its executor decides that", name)
	case strings.HasPrefix(name, "TF_CLI_ARGS") && reservedArgs().MatchString(value):
		return errors.Errorf("%s cannot move the state: Croft keeps it", name)
	}
	return nil
}
