package commands

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/config"
)

// modelConfigCommand is croft model config.
type modelConfigCommand struct {
	*session
	resetKeys []string
}

func newModelConfigCommand(s *session) *cobra.Command {
	c := &modelConfigCommand{session: s}
	command := &cobra.Command{
		Use:   "config [KEY | KEY=VALUE...]",
		Short: "Show or change a model's config",
		Long: `Show a model's config, print one value, or set some. It sets all of the pairs or
none, and the workers that run follow at once.`,
		Example: `  croft model config num-provision-workers=32 provision-retry-delay=2s
  croft model config provisioner-harvest-mode
  croft model config --reset num-provision-workers`,
		ValidArgsFunction: completeConfigKeys,
		RunE:              s.withController(c.run),
	}
	command.Flags().StringSliceVar(&c.resetKeys, "reset", nil, "give a key its default again")
	completeFlag(command, "reset", completeConfigKeys)
	s.addFormatFlag(command)
	return command
}

func (c *modelConfigCommand) run(ctx context.Context, args []string) error {
	switch {
	case len(c.resetKeys) > 0:
		return c.change(ctx, args)
	case len(args) == 0:
		return c.showAll(ctx)
	case len(args) == 1 && !strings.Contains(args[0], "="):
		return c.showOne(ctx, args[0])
	default:
		return c.change(ctx, args)
	}
}

// change sets the KEY=VALUE arguments, and resets the keys that --reset names.
func (c *modelConfigCommand) change(ctx context.Context, args []string) error {
	values, err := parsePairs(args)
	if err != nil {
		return err
	}
	resolveConfigPaths(values, workingDir)

	request := &croftv1.SetModelConfigRequest{Model: c.modelName(), Values: values, ResetKeys: c.resetKeys}
	_, err = c.client.SetModelConfig(ctx, request)
	return err
}

func (c *modelConfigCommand) showAll(ctx context.Context) error {
	values, err := c.getValues(ctx)
	if err != nil {
		return err
	}
	return c.print(view.ModelConfigData(values), func() { view.ModelConfig(c.stdout, values) })
}

func (c *modelConfigCommand) showOne(ctx context.Context, name string) error {
	values, err := c.getValues(ctx)
	if err != nil {
		return err
	}
	key, err := config.ParseKey(name)
	if err != nil {
		return err
	}
	return c.print(view.ConfigValueData(values, key), func() { c.linef("%s", values.Get(key)) })
}

// getValues returns the keys that the model sets. All other keys have their defaults.
func (c *modelConfigCommand) getValues(ctx context.Context) (config.Values, error) {
	response, err := c.client.GetModelConfig(ctx, &croftv1.GetModelConfigRequest{Model: c.modelName()})
	if err != nil {
		return nil, err
	}
	values := config.Values{}
	for key, value := range response.GetValues() {
		values[config.Key(key)] = value
	}
	return values, nil
}
