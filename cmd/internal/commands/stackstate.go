package commands

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

func newStackStateCommand(s *session) *cobra.Command {
	return newGroup("state", "Read and replace a stack's state",
		newStatePullCommand(s),
		newStatePushCommand(s),
		newStateRollbackCommand(s),
		newStateListCommand(s),
	)
}

// statePullCommand is croft stack state pull.
type statePullCommand struct {
	*session

	// stateVersion is 0 for the current version.
	stateVersion int32
}

func newStatePullCommand(s *session) *cobra.Command {
	c := &statePullCommand{session: s}
	command := &cobra.Command{
		Use:               "pull NAME",
		Short:             "Print the engine's state file, secrets and all",
		Example:           "  croft stack state pull lab >lab.tfstate",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	command.Flags().Int32Var(&c.stateVersion, "version", 0, "an earlier version, or a side version")
	s.addFormatFlag(command)
	return command
}

func (c *statePullCommand) run(ctx context.Context, args []string) error {
	request := &croftv1.PullStateRequest{Model: c.modelName(), Stack: args[0], Version: c.stateVersion}
	response, err := c.client.PullState(ctx, request)
	if err != nil {
		return err
	}

	if c.format == output.AsYAML {
		return output.Encode(c.stdout, output.AsYAML, json.RawMessage(response.GetState()))
	}
	// A state file is JSON already, and is written byte for byte.
	_, err = c.stdout.Write(response.GetState())
	return err
}

// statePushCommand is croft stack state push.
type statePushCommand struct {
	*session
	force bool
}

func newStatePushCommand(s *session) *cobra.Command {
	c := &statePushCommand{session: s}
	command := &cobra.Command{
		Use:   "push NAME FILE",
		Short: "Make a state file the stack's newest version",
		Example: `  croft stack state push lab terraform.tfstate
  terraform state pull | croft stack state push lab -`,
		Args:              exactArgs(2),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.force, "force", false,
		"take a state that is older than the current one, or of another lineage")
	s.addFormatFlag(command)
	return command
}

func (c *statePushCommand) run(ctx context.Context, args []string) error {
	stackName, path := args[0], args[1]
	state, err := c.readInput(path, stack.MaxState)
	if err != nil {
		return err
	}
	response, err := c.client.PushState(ctx, &croftv1.PushStateRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     stackName,
		State:     state,
		Force:     c.force,
	})
	if err != nil {
		return err
	}

	pushed := response.GetVersion()
	return c.print(view.StateVersionData(pushed), func() {
		c.notef("The state of stack %s is at version %d, with serial %d and %s.",
			stackName, pushed.GetVersion(), pushed.GetSerial(), text.Count(int(pushed.GetResources()), "resource"))
	})
}

func newStateRollbackCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback NAME VERSION",
		Short: "Make an earlier version of a stack's state the current one",
		Long: `Make a copy of an earlier version of a stack's state the current one, and list the
resources that this forgets. None is destroyed, and the later versions are kept.`,
		Example:           "  croft stack state rollback lab 3",
		Args:              exactArgs(2),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.rollBackState),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) rollBackState(ctx context.Context, args []string) error {
	stackName := args[0]
	target, err := strconv.ParseInt(args[1], 10, 32)
	if err != nil || target < 1 {
		return usageErrorf("%q is not a version; list them with: croft stack state list %s%s",
			args[1], stackName, s.modelSuffix())
	}

	rollback, err := s.client.RollbackState(ctx, &croftv1.RollbackStateRequest{
		RequestId: rand.Text(),
		Model:     s.modelName(),
		Stack:     stackName,
		Version:   int32(target),
	})
	if err != nil {
		return err
	}
	return s.print(view.RollbackData(rollback), func() {
		s.notef("The state of stack %s is at version %d, a copy of version %d.",
			stackName, rollback.GetVersion().GetVersion(), target)
		s.printForgottenResources(stackName, rollback)
	})
}

// printForgottenResources lists what a rollback has dropped from a state, and how to get it back.
func (s *session) printForgottenResources(stackName string, rollback *croftv1.RollbackStateResponse) {
	forgotten := rollback.GetForgotten()
	if len(forgotten) == 0 {
		s.notef("That forgets no resource.")
		return
	}
	view.ForgottenResources(s.stdout, forgotten)
	s.notef("That forgets %s, which nothing now manages. Undo it with: croft stack state rollback %s %d%s",
		text.Count(len(forgotten), "resource"), stackName, rollback.GetPreviousVersion(), s.modelSuffix())
}

func newStateListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "list NAME",
		Short:             "List the versions of a stack's state",
		Example:           "  croft stack state list lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.listStateVersions),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listStateVersions(ctx context.Context, args []string) error {
	response, err := s.client.ListStates(ctx, &croftv1.ListStatesRequest{Model: s.modelName(), Stack: args[0]})
	if err != nil {
		return err
	}
	versions := response.GetVersions()
	return s.print(view.StateVersionsData(versions), func() { view.StateVersions(s.stdout, versions) })
}
