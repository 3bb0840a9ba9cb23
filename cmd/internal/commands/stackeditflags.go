package commands

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// stackEditFlags are the flags that change a stack's settings. Each command has only some of them.
type stackEditFlags struct {
	// edit is what is sent. Some flags set its fields directly, and completeEdit sets the others
	// from the fields below.
	edit croftv1.StackEdit

	variables     []string // --var
	variableFiles []string // --var-file
	env           []string // --env
	executorTags  []string // --executor-tag
	varsFrom      []string // --var-from

	// source has --source or --dir, and the flags that go with those.
	source sourceFlags
}

// changesAnything reports whether any of the flags was given. The edit must have been completed.
func (f *stackEditFlags) changesAnything() bool {
	// A file of variables counts even if it has set nothing.
	return proto.Size(&f.edit) > 0 || len(f.variableFiles) > 0
}

// addVariableFlags gives a command the flags that choose a stack's template and set its variables.
func (s *session) addVariableFlags(command *cobra.Command, f *stackEditFlags) {
	flags := command.Flags()
	flags.StringVar(&f.edit.Template, "template", "", "NAME@VERSION, or NAME for its newest version")
	flags.StringArrayVar(&f.variables, "var", nil, "KEY=VALUE; a list, a map or an object is JSON or HCL")
	flags.StringArrayVar(&f.variableFiles, "var-file", nil,
		"a .tfvars or JSON file, or - for standard input; --var beats it")
	flags.BoolVar(&f.edit.FreshState, "fresh-state", false,
		"start from an empty state, though the template has a backend of its own")
	completeFlag(command, "template", s.completeWith(s.templateNames))
}

func addUnsetVariableFlag(command *cobra.Command, f *stackEditFlags) {
	command.Flags().StringArrayVar(&f.edit.UnsetVariables, "unset-var", nil, "a variable that goes back to its default")
}

// addEngineFlags gives a command the flags that say where and how a stack's engine runs.
func (s *session) addEngineFlags(command *cobra.Command, f *stackEditFlags) {
	flags := command.Flags()
	flags.StringArrayVar(&f.env, "env", nil, "KEY=VALUE for the engine's environment; for a secret use --credential")
	flags.StringArrayVar(&f.edit.Credentials, "credential", nil, "a credential whose keys go into the engine's environment")
	flags.StringArrayVar(&f.executorTags, "executor-tag", nil, "KEY=VALUE: only executors with this tag take its jobs")
	flags.StringArrayVar(&f.varsFrom, "var-from", nil, "KEY=STACK.OUTPUT: a variable that takes another stack's output")
	flags.StringVar(&f.edit.Workspace, "workspace", "", "what terraform.workspace is; at first, default")
	completeFlag(command, "credential", s.completeWith(s.credentialNames))
}

// completeEdit parses the flags' pairs, reads their files, and puts the results into f.edit.
func (s *session) completeEdit(ctx context.Context, stackName string, f *stackEditFlags) error {
	if err := f.parsePairs(); err != nil {
		return err
	}

	fromFiles, err := s.readVariableFiles(f.variableFiles)
	if err != nil {
		return err
	}
	f.edit.JsonVariables = fromFiles
	if err := s.completeSource(ctx, stackName, f); err != nil {
		return err
	}
	return s.dropUndeclaredVariables(ctx, stackName, f)
}

// parsePairs puts the values of the KEY=VALUE flags into the edit.
func (f *stackEditFlags) parsePairs() error {
	variables, err := parsePairs(f.variables)
	if err != nil {
		return err
	}
	env, err := parsePairs(f.env)
	if err != nil {
		return err
	}
	executorTags, err := parsePairs(f.executorTags)
	if err != nil {
		return err
	}
	varsFrom, err := parsePairs(f.varsFrom)
	if err != nil {
		return err
	}
	if _, err := inventory.ParseOutputRefs(varsFrom); err != nil {
		return asUsageError(err)
	}
	for _, name := range f.edit.GetUnsetVariables() {
		if _, isSet := variables[name]; isSet {
			return usageErrorf("cannot both set and unset %s", name)
		}
	}

	f.edit.Variables = variables
	f.edit.VarsFrom = varsFrom
	f.edit.Env = env
	f.edit.ExecutorTags = executorTags
	return nil
}

// readVariableFiles returns the JSON of each variable that the files set. A later file wins.
func (s *session) readVariableFiles(paths []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, path := range paths {
		data, err := s.readInput(path, stack.MaxSettings)
		if err != nil {
			return nil, err
		}
		values, err := template.ParseValues(inputName(path), data)
		if err != nil {
			return nil, err
		}

		if len(values) == 0 {
			s.notef("%s sets no variable.", output.Plain(inputName(path)))
		}
		for name, value := range values {
			variables[name] = string(value)
		}
	}
	return variables, nil
}

// dropUndeclaredVariables takes out of an edit, with a warning, each variable that a file has set
// but the template does not declare. The engines do the same, so that stacks can share one file.
func (s *session) dropUndeclaredVariables(ctx context.Context, stackName string, f *stackEditFlags) error {
	edit := &f.edit
	if len(edit.GetJsonVariables()) == 0 {
		return nil
	}
	templateRef, declared, err := s.declaredVariables(ctx, stackName, f)
	if err != nil {
		return err
	}

	for _, name := range slices.Sorted(maps.Keys(edit.GetJsonVariables())) {
		if edit.GetVarsFrom()[name] != "" {
			delete(edit.JsonVariables, name) // An output beats a file, as --var does.
			continue
		}
		// The variable that only Croft may set is kept, so that the controller refuses it.
		if slices.Contains(declared, name) || name == template.UserDataVariable {
			continue
		}
		delete(edit.JsonVariables, name)
		s.warn(fmt.Sprintf("template %s has no variable %q, so its value in --var-file is left out; %s",
			templateRef, name, text.Suggest(name, declared)))
	}
	return nil
}

// declaredVariables returns the template that a stack has after an edit, and the names of its variables.
func (s *session) declaredVariables(ctx context.Context, stackName string, f *stackEditFlags) (string, []string, error) {
	namesIn := func(version *croftv1.Template) []string {
		return mapSlice(version.GetParameters(), (*croftv1.Parameter).GetName)
	}
	switch source := f.edit.GetSource(); {
	case source != nil:
		module, err := template.Inspect(os.DirFS(f.source.dir), source.GetWorkdir(), template.EngineName(source.GetEngine().GetName()))
		return f.source.dir, mapSlice(module.Parameters, func(p template.Parameter) string { return p.Name }), err
	case f.edit.GetTemplate() != "":
		response, err := s.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: f.edit.GetTemplate()})
		return f.edit.GetTemplate(), namesIn(response.GetTemplate()), err
	default:
		detail, err := s.getStack(ctx, stackName)
		isBeingAdded := connect.CodeOf(err) == connect.CodeNotFound
		if isBeingAdded || detail.GetStack().GetLacksCode() {
			// The code that a plain engine will bring may declare any of them.
			return "", slices.Collect(maps.Keys(f.edit.GetJsonVariables())), nil
		}
		return detail.GetStack().GetTemplate(), namesIn(detail.GetVersion()), err
	}
}
