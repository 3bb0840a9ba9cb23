package commands

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/text"
)

func newStackCommand(s *session) *cobra.Command {
	return newGroup("stack", "Plan, apply and destroy templates, with their variables and state",
		newStackAddCommand(s),
		newStackSetCommand(s),
		newStackConnectCommand(s),
		newStackPlanCommand(s),
		newStackApplyCommand(s),
		newStackDestroyCommand(s),
		newStackRemoveCommand(s),
		newStackListCommand(s),
		newStackShowCommand(s),
		newStackOutputCommand(s),
		newStackStateCommand(s),
		newStackUnlockCommand(s),
		newStackForgetCommand(s),
		newStackSandboxCommand(s),
	)
}

// completeStackArg completes the first argument as a stack's name, and any later one as a file.
func (s *session) completeStackArg(
	command *cobra.Command,
	args []string,
	typed string,
) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return s.completeWith(s.stackNames)(command, args, typed)
}

func (s *session) getStack(ctx context.Context, name string) (*croftv1.GetStackResponse, error) {
	return s.client.GetStack(ctx, &croftv1.GetStackRequest{Model: s.modelName(), Stack: name})
}

// stackRemoveCommand is croft stack remove.
type stackRemoveCommand struct {
	*session
	force bool
}

func newStackRemoveCommand(s *session) *cobra.Command {
	c := &stackRemoveCommand{session: s}
	command := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a stack that has no resources, with its states and jobs",
		Example:           "  croft stack remove lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.force, "force", false, "remove it even with resources, which then nothing manages")
	return command
}

func (c *stackRemoveCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	// Without --force nothing can be lost, since the controller refuses a stack with resources.
	if c.force {
		if err := c.confirmLeavingResources(ctx, name); err != nil {
			return err
		}
	}
	_, err := c.client.RemoveStack(ctx, &croftv1.RemoveStackRequest{Model: c.modelName(), Stack: name, Force: c.force})
	return err
}

func (c *stackRemoveCommand) confirmLeavingResources(ctx context.Context, name string) error {
	detail, err := c.getStack(ctx, name)
	if err != nil {
		return err
	}
	count := len(detail.GetResources()) + len(detail.GetStack().GetUnrecorded())
	resources := text.Count(count, "resource")
	return c.confirm(ctx, fmt.Sprintf("delete the state of stack %s, and leave %s that nothing manages", name, resources))
}

func newStackUnlockCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "unlock NAME",
		Short: "Break an engine's lock, or let a stack whose job is lost take jobs again",
		Long: `Break the lock that a user's tofu or terraform holds, or let a stack whose job is lost
take jobs again. First make sure that the engine has stopped. For a lost job, start
its executor again if you can: that delivers the state, and unlocks the stack.`,
		Example:           "  croft stack unlock lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.unlockStack),
	}
}

func (s *session) unlockStack(ctx context.Context, args []string) error {
	name := args[0]
	response, err := s.client.UnlockStack(ctx, &croftv1.UnlockStackRequest{Model: s.modelName(), Stack: name})
	if err != nil {
		return err
	}

	if holder := response.GetLockedBy(); holder != "" {
		s.notef("Broke the lock that %s held on stack %s.", holder, name)
		return nil
	}
	lostJob := response.GetJob()
	if lostJob == "" {
		s.notef("Stack %s is not locked.", name)
		return nil
	}
	s.notef("Stack %s no longer waits for job %s; see what its state lacks with: croft stack show %s",
		name, lostJob, name+s.modelSuffix())
	return nil
}

func newStackForgetCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "forget NAME ADDRESS...",
		Short:             "Drop unrecorded resources from a stack's list, and touch nothing",
		Example:           "  croft stack forget lab 'aws_instance.web[0]'",
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.forgetUnrecordedResources),
	}
}

func (s *session) forgetUnrecordedResources(ctx context.Context, args []string) error {
	request := &croftv1.ForgetUnrecordedRequest{Model: s.modelName(), Stack: args[0], Addresses: args[1:]}
	_, err := s.client.ForgetUnrecorded(ctx, request)
	return err
}
