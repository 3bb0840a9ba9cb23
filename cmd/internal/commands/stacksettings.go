package commands

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// stackAddCommand is croft stack add.
type stackAddCommand struct {
	*session
	editFlags stackEditFlags
}

func newStackAddCommand(s *session) *cobra.Command {
	c := &stackAddCommand{session: s}
	command := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a stack: a version of a template, with variables and a state of its own",
		Example: `  croft stack add lab --template network --var cidr=10.0.0.0/16
  croft stack add prod --template app@3 --var-file prod.tfvars --credential aws
  croft stack add app --source ./app --var-from vpc_id=net.vpc_id --approvals 1`,
		Args: exactArgs(1),
		RunE: s.withController(c.run),
	}
	s.addVariableFlags(command, &c.editFlags)
	s.addEngineFlags(command, &c.editFlags)
	s.addFormatFlag(command)
	addSourceFlags(command, &c.editFlags.source, "source", "a directory to push as the stack's own, in the place of --template")
	addPolicyFlags(command, &c.editFlags)
	return command
}

func (c *stackAddCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	isForPlainEngine := c.editFlags.edit.GetPolicy()[stack.ExecutionKey] != ""
	if c.editFlags.edit.GetTemplate() == "" && c.editFlags.source.dir == "" && !isForPlainEngine {
		return usageErrorf("a stack needs --template or --source, or else --execution if a plain engine is to bring its code")
	}
	if err := c.completeEdit(ctx, name, &c.editFlags); err != nil {
		return err
	}
	_, err := c.client.AddStack(ctx, &croftv1.AddStackRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     name,
		Settings:  &c.editFlags.edit,
	})
	if err != nil {
		return err
	}
	return c.reportStackSettings(ctx, name)
}

// stackSetCommand is croft stack set.
type stackSetCommand struct {
	*session
	editFlags stackEditFlags
}

func newStackSetCommand(s *session) *cobra.Command {
	c := &stackSetCommand{session: s}
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Change a stack's settings, for its next plan",
		Example: `  croft stack set lab --var size=3 --unset-var zone
  croft stack set lab --template network@4
  croft stack set lab --protect --check-every 6h`,
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	s.addVariableFlags(command, &c.editFlags)
	addUnsetVariableFlag(command, &c.editFlags)
	s.addEngineFlags(command, &c.editFlags)
	s.addFormatFlag(command)

	addSourceFlags(command, &c.editFlags.source, "source", "a directory to push as the stack's own, if it has changed")
	addPolicyFlags(command, &c.editFlags)

	flags := command.Flags()
	edit := &c.editFlags.edit
	flags.StringArrayVar(&edit.UnsetEnv, "unset-env", nil, "an environment variable to take away")
	flags.StringArrayVar(&edit.UnsetCredentials, "unset-credential", nil, "a credential to take away")
	flags.StringArrayVar(&edit.UnsetExecutorTags, "unset-executor-tag", nil, "the key of a tag to take away")
	return command
}

func (c *stackSetCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	if err := c.completeEdit(ctx, name, &c.editFlags); err != nil {
		return err
	}
	request := &croftv1.SetStackRequest{Model: c.modelName(), Stack: name, Edit: &c.editFlags.edit}
	if _, err := c.client.SetStack(ctx, request); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(c.editFlags.edit.GetPolicy())) {
		c.notef("Stack %s now has %s %s.", name, key, cmp.Or(c.editFlags.edit.GetPolicy()[key], "(none)"))
	}
	return c.reportStackSettings(ctx, name)
}

// reportStackSettings says what a stack whose settings have just changed still needs, or else that
// it can be planned.
func (s *session) reportStackSettings(ctx context.Context, name string) error {
	detail, err := s.getStack(ctx, name)
	if err != nil {
		return err
	}

	if detail.GetUsesWorkspace() && detail.GetStack().GetWorkspace() == "" {
		s.warn(fmt.Sprintf("its template reads terraform.workspace, which is %q until you choose one with: "+
			"croft stack set %s --workspace NAME%s", stack.DefaultWorkspace, name, s.modelSuffix()))
	}

	stackArgs := name + s.modelSuffix()
	if detail.GetStack().GetLacksCode() {
		s.notef("Stack %s has no code in Croft; use it from a plain engine with: croft stack connect %s", name, stackArgs)
	} else if missing := detail.GetMissingVariables(); len(missing) > 0 {
		s.notef("Stack %s still needs a value for %s; give it by --var or --var-file to: croft stack set %s",
			name, text.Join(missing), stackArgs)
	} else {
		s.notef("Stack %s has template %s; see what that would do with: croft stack plan %s",
			name, detail.GetStack().GetTemplate(), stackArgs)
	}
	return s.printIfEncoded(view.StackData(detail))
}
