package commands

import (
	"context"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
)

func newStackListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the model's stacks",
		Example: "  croft stack list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listStacks),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listStacks(ctx context.Context, _ []string) error {
	response, err := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: s.modelName()})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Stacks(s.stdout, response.GetStacks()) })
}

func newStackShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a stack, with its resources and those that its state lacks",
		Example:           "  croft stack show lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.showStack),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showStack(ctx context.Context, args []string) error {
	detail, err := s.getStack(ctx, args[0])
	if err != nil {
		return err
	}
	return s.print(view.StackData(detail), func() { view.Stack(s.stdout, detail, s.modelSuffix()) })
}

func newStackOutputCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "output NAME [KEY]",
		Short: "List a stack's outputs, or print the value of one",
		Long: `List a stack's outputs, with the sensitive ones hidden. With a key, print that
value alone, sensitive or not: a string as it is, and anything else as JSON.`,
		Example: `  croft stack output lab
  croft stack output lab address`,
		Args:              rangeArgs(1, 2),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.showStackOutputs),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showStackOutputs(ctx context.Context, args []string) error {
	stackName := args[0]
	hasKey := len(args) > 1
	request := &croftv1.GetStackOutputsRequest{Model: s.modelName(), Stack: stackName, Reveal: hasKey}
	response, err := s.client.GetStackOutputs(ctx, request)
	if err != nil {
		return err
	}

	outputs := response.GetOutputs()
	if !hasKey {
		return s.print(view.OutputsData(outputs), func() { view.Outputs(s.stdout, outputs) })
	}
	value, err := findOutput(stackName, args[1], outputs)
	if err != nil {
		return err
	}
	return s.print(view.JSONValue(value.GetJson()), func() { view.BareValue(s.stdout, value) })
}

// findOutput returns the output with a key. It fails if the controller has withheld the value.
func findOutput(stackName, key string, outputs []*croftv1.NamedValue) (*croftv1.NamedValue, error) {
	keys := mapSlice(outputs, (*croftv1.NamedValue).GetName)
	index := slices.Index(keys, key)
	if index < 0 {
		return nil, errors.Errorf("stack %s has no output %q; %s", stackName, key, text.Suggest(key, keys))
	}
	if outputs[index].GetJson() == "" {
		return nil, errors.Errorf("output %s is sensitive, and is shown only to an operator or an admin", key)
	}
	return outputs[index], nil
}
