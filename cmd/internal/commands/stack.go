package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

func newStack(s *session) *cobra.Command {
	return group("stack", "Plan, apply and destroy templates, with their variables and state",
		newStackAdd(s), newStackSet(s), newStackPlan(s), newStackApply(s), newStackDestroy(s), newStackRemove(s),
		newStackList(s), newStackShow(s), newStackOutput(s), newStackState(s), newStackUnlock(s), newStackForget(s), newStackSandbox(s))
}

// editFlags are those that change a stack's settings.
type editFlags struct {
	edit                        *croftv1.StackEdit
	variables, files, env, tags []string
}

// variableFlags gives a command the flags for a stack's template and variables.
func (s *session) variableFlags(command *cobra.Command) *editFlags {
	f := &editFlags{edit: &croftv1.StackEdit{}}
	flags := command.Flags()
	flags.StringVar(&f.edit.Template, "template", "", "NAME@VERSION, or NAME for its newest version")
	flags.StringArrayVar(&f.variables, "var", nil, "KEY=VALUE; a list, a map or an object is JSON or HCL")
	flags.StringArrayVar(&f.files, "var-file", nil, "a .tfvars or JSON file, or - for standard input; --var beats it")
	flags.BoolVar(&f.edit.FreshState, "fresh-state", false, "start from an empty state, though the template has a backend of its own")
	if command.Name() != "add" {
		flags.StringArrayVar(&f.edit.UnsetVariables, "unset-var", nil, "a variable that goes back to its default")
	}
	_ = command.RegisterFlagCompletionFunc("template", s.completer(s.templateNames))
	return f
}

// settingFlags gives a command the flags for all of a stack's settings.
func (s *session) settingFlags(command *cobra.Command) *editFlags {
	f, flags := s.variableFlags(command), command.Flags()
	flags.StringArrayVar(&f.env, "env", nil, "KEY=VALUE for the engine's environment; for a secret use --credential")
	flags.StringArrayVar(&f.edit.Credentials, "credential", nil, "a credential whose keys go into the engine's environment")
	flags.StringArrayVar(&f.tags, "executor-tag", nil, "KEY=VALUE: only executors with this tag take its jobs")
	flags.StringVar(&f.edit.Workspace, "workspace", "", "what terraform.workspace is; at first, default")
	_ = command.RegisterFlagCompletionFunc("credential", s.completer(s.credentialNames))
	return f
}

// readEdit completes the edit that the flags make of a stack's settings.
func (s *session) readEdit(ctx context.Context, stackName string, f *editFlags) (edit *croftv1.StackEdit, err error) {
	edit = f.edit
	for into, pairs := range map[*map[string]string][]string{&edit.Variables: f.variables, &edit.Env: f.env, &edit.ExecutorTags: f.tags} {
		if *into, err = parsePairs(pairs); err != nil {
			return nil, err
		}
	}
	for _, name := range edit.GetUnsetVariables() {
		if _, set := edit.GetVariables()[name]; set {
			return nil, usagef("cannot both set and unset %s", name)
		}
	}
	edit.JsonVariables = map[string]string{}
	for _, file := range f.files {
		data, err := s.readInput(file, stack.MaxSettings)
		if err != nil {
			return nil, err
		}
		values, err := template.ParseValues(inputName(file), data)
		if err != nil {
			return nil, err
		}
		if len(values) == 0 {
			s.notef("%s sets no variable.", output.Plain(inputName(file)))
		}
		for name, value := range values {
			edit.JsonVariables[name] = string(value)
		}
	}
	return edit, s.dropUndeclared(ctx, stackName, edit)
}

// dropUndeclared leaves out, with a warning, what files of variables set and the template lacks. The
// engines do the same, so that several stacks can share one file.
func (s *session) dropUndeclared(ctx context.Context, stackName string, edit *croftv1.StackEdit) error {
	if len(edit.GetJsonVariables()) == 0 {
		return nil
	}
	ref := edit.GetTemplate()
	if ref == "" {
		detail, err := s.stack(ctx, stackName)
		if err != nil {
			return err
		}
		ref = detail.GetStack().GetTemplate()
	}
	response, err := s.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: ref})
	if err != nil {
		return err
	}
	declared := each(response.GetTemplate().GetParameters(), (*croftv1.Parameter).GetName)
	for _, name := range slices.Sorted(maps.Keys(edit.GetJsonVariables())) {
		// The controller refuses the variable that only Croft may set.
		if slices.Contains(declared, name) || name == template.UserDataVariable {
			continue
		}
		delete(edit.JsonVariables, name)
		s.warn(fmt.Sprintf("template %s has no variable %q, so its value in --var-file is left out; %s", ref, name, text.Suggest(name, declared)))
	}
	return nil
}

// aboutStack returns a command whose first argument is a stack.
func (s *session) aboutStack(use, short, example string, least, most int) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: example, Args: takes(least, most),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return s.completer(s.stackNames)(command, args, typed)
		},
	}
}

func newStackAdd(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "add NAME", Short: "Add a stack: a version of a template, with variables and a state of its own",
		Example: `  croft stack add lab --template network --var cidr=10.0.0.0/16
  croft stack add prod --template app@3 --var-file prod.tfvars --credential aws`,
		Args: takes(1, 1),
	}
	flags := s.settingFlags(command)
	_ = command.MarkFlagRequired("template")
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		edit, err := s.readEdit(ctx, args[0], flags)
		if err != nil {
			return err
		}
		_, err = s.client.AddStack(ctx, &croftv1.AddStackRequest{RequestId: rand.Text(), Model: s.model(), Stack: args[0], Settings: edit})
		if err != nil {
			return err
		}
		return s.noteSettings(ctx, args[0])
	})
	return s.prints(command)
}

func newStackSet(s *session) *cobra.Command {
	command := s.aboutStack("set NAME", "Change a stack's settings, for its next plan", `  croft stack set lab --var size=3 --unset-var zone
  croft stack set lab --template network@4`, 1, 1)
	flags := s.settingFlags(command)
	command.Flags().StringArrayVar(&flags.edit.UnsetEnv, "unset-env", nil, "an environment variable to take away")
	command.Flags().StringArrayVar(&flags.edit.UnsetCredentials, "unset-credential", nil, "a credential to take away")
	command.Flags().StringArrayVar(&flags.edit.UnsetExecutorTags, "unset-executor-tag", nil, "the key of a tag to take away")
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		edit, err := s.readEdit(ctx, args[0], flags)
		if err != nil {
			return err
		}
		_, err = s.client.SetStack(ctx, &croftv1.SetStackRequest{Model: s.model(), Stack: args[0], Edit: edit})
		if err != nil {
			return err
		}
		return s.noteSettings(ctx, args[0])
	})
	return s.prints(command)
}

func (s *session) noteSettings(ctx context.Context, name string) error {
	detail, err := s.stack(ctx, name)
	if err != nil {
		return err
	}
	if detail.GetUsesWorkspace() && detail.GetStack().GetWorkspace() == "" {
		s.warn(fmt.Sprintf("its template reads terraform.workspace, which is %q until you choose one with: croft stack set %s --workspace NAME%s",
			stack.DefaultWorkspace, name, s.inModel()))
	}
	if missing := detail.GetMissingVariables(); len(missing) > 0 {
		s.notef("Stack %s still needs a value for %s; give it by --var or --var-file to: croft stack set %[1]s%[3]s", name, text.Join(missing), s.inModel())
	} else {
		s.notef("Stack %s has template %s; see what that would do with: croft stack plan %[1]s%[3]s", name, detail.GetStack().GetTemplate(), s.inModel())
	}
	return s.print(stackData(detail), func() {})
}

func (s *session) stack(ctx context.Context, name string) (*croftv1.GetStackResponse, error) {
	return s.client.GetStack(ctx, &croftv1.GetStackRequest{Model: s.model(), Stack: name})
}

func newStackRemove(s *session) *cobra.Command {
	request := &croftv1.RemoveStackRequest{}
	command := s.aboutStack("remove NAME", "Remove a stack that has no resources, with its states and jobs", "  croft stack remove lab", 1, 1)
	command.Flags().BoolVar(&request.Force, "force", false, "remove it even with resources, which then nothing manages")
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		request.Model, request.Stack = s.model(), args[0]
		if request.GetForce() {
			detail, err := s.stack(ctx, args[0])
			if err != nil {
				return err
			}
			left := text.Count(len(detail.GetResources())+len(detail.GetStack().GetUnrecorded()), "resource")
			if err := s.confirm(ctx, fmt.Sprintf("delete the state of stack %s, and leave %s that nothing manages", args[0], left)); err != nil {
				return err
			}
		}
		_, err := s.client.RemoveStack(ctx, request)
		return err
	})
	return command
}

func newStackUnlock(s *session) *cobra.Command {
	command := s.aboutStack("unlock NAME", "Let a stack whose job is lost take jobs again", "  croft stack unlock lab", 1, 1)
	command.Long = `Let a stack whose job is lost take jobs again. First make sure that the job's
engine has stopped. If you can, start its executor again: that delivers the state,
and unlocks the stack.`
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		response, err := s.client.UnlockStack(ctx, &croftv1.UnlockStackRequest{Model: s.model(), Stack: args[0]})
		switch {
		case err != nil:
			return err
		case response.GetJob() == "":
			s.notef("Stack %s is not locked.", args[0])
		default:
			s.notef("Stack %s no longer waits for job %s; see what its state lacks with: croft stack show %[1]s%[3]s", args[0], response.GetJob(), s.inModel())
		}
		return nil
	})
	return command
}

func newStackForget(s *session) *cobra.Command {
	command := s.aboutStack("forget NAME ADDRESS...", "Drop unrecorded resources from a stack's list, and touch nothing",
		"  croft stack forget lab 'aws_instance.web[0]'", 2, -1)
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		_, err := s.client.ForgetUnrecorded(ctx, &croftv1.ForgetUnrecordedRequest{Model: s.model(), Stack: args[0], Addresses: args[1:]})
		return err
	})
	return command
}
