package commands

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/config"
)

func newModelConfig(s *session) *cobra.Command {
	var reset []string
	command := &cobra.Command{
		Use: "config [KEY | KEY=VALUE...]", Short: "Show or change a model's config",
		Long: `Show a model's config, print one value, or set some. It sets all of the pairs or
none, and the workers that run follow at once.`,
		Example: `  croft model config num-provision-workers=32 provision-retry-delay=2s
  croft model config provisioner-harvest-mode
  croft model config --reset num-provision-workers`,
		ValidArgsFunction: completeConfigKeys,
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if len(reset) == 0 && (len(args) == 0 || (len(args) == 1 && !strings.Contains(args[0], "="))) {
				return s.showConfig(ctx, args)
			}
			pairs, err := parsePairs(args)
			if err != nil {
				return err
			}
			resolveConfig(pairs, ".")
			_, err = s.client.SetModelConfig(ctx, &croftv1.SetModelConfigRequest{Model: s.model(), Values: pairs, ResetKeys: reset})
			return err
		}),
	}
	command.Flags().StringSliceVar(&reset, "reset", nil, "give a key its default again")
	_ = command.RegisterFlagCompletionFunc("reset", completeConfigKeys)
	return s.prints(command)
}

// showConfig prints the one key that is named, or all.
func (s *session) showConfig(ctx context.Context, named []string) error {
	response, err := s.client.GetModelConfig(ctx, &croftv1.GetModelConfigRequest{Model: s.model()})
	if err != nil {
		return err
	}
	values := config.Values{}
	for key, value := range response.GetValues() {
		values[config.Key(key)] = value
	}
	if len(named) == 1 {
		key, err := config.ParseKey(named[0])
		if err != nil {
			return err
		}
		return s.print(typedValue(values, key), func() { s.linef("%s", values.Get(key)) })
	}
	all := map[config.Key]any{}
	table := output.NewTable("KEY", "VALUE", "FROM", "MEANING")
	for _, key := range config.Keys() {
		_, set := values[key]
		all[key] = typedValue(values, key)
		table.Row(key, values.Get(key), map[bool]string{true: "model", false: "default"}[set], key.Doc())
	}
	return s.print(all, func() { table.Print(s.out) })
}

// typedValue returns a count as a number, or as null if there is none.
func typedValue(values config.Values, key config.Key) any {
	switch value := values.Get(key); {
	case !key.Numeric():
		return value
	case value == "":
		return nil
	default:
		return json.RawMessage(value)
	}
}
