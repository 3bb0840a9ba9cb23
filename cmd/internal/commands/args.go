package commands

import (
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/machine"
)

// shortNames has the other names that every subcommand of a name goes by.
var shortNames = map[string]string{"list": "ls", "remove": "rm"}

// newGroup returns a command that only has subcommands, and prints its help if it is run itself.
// Its example is made of the first line of each subcommand's example.
func newGroup(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, subcommand := range subcommands {
		if alias, hasAlias := shortNames[subcommand.Name()]; hasAlias {
			subcommand.Aliases = append(subcommand.Aliases, alias)
		}
		firstLine, _, _ := strings.Cut(subcommand.Example, "\n")
		if firstLine != "" {
			examples = append(examples, firstLine)
		}
	}

	group := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: strings.Join(examples, "\n"),
		Args:    refuseUnknownSubcommand,
		RunE:    func(group *cobra.Command, _ []string) error { return group.Help() },
	}
	group.AddCommand(subcommands...)
	return group
}

// refuseUnknownSubcommand checks a group's arguments. Cobra has already taken away any that names
// a subcommand, so one that is left is a mistake.
func refuseUnknownSubcommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return errors.Errorf("unknown command %q; %s", args[0], suggestCommand(group, args[0]))
}

// unlimited is the upper bound of a command that takes any number of arguments.
const unlimited = -1

// exactArgs accepts just so many arguments.
func exactArgs(count int) cobra.PositionalArgs {
	return rangeArgs(count, count)
}

// rangeArgs accepts from least to most arguments. Unlike cobra's own checks, its errors show how
// the command is used.
func rangeArgs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		usage := strings.TrimSpace(command.Parent().CommandPath() + " " + command.Use)
		if len(args) < least {
			return errors.Errorf("an argument is missing from: %s", usage)
		}
		if most != unlimited && len(args) > most {
			return errors.Errorf("%q is one argument too many for: %s", args[most], usage)
		}
		return nil
	}
}

// machineArgs accepts from least to most arguments, each of which must be a machine's id or name.
func machineArgs(least, most int) cobra.PositionalArgs {
	allAreMachines := func(_ *cobra.Command, args []string) error {
		for _, arg := range args {
			if err := machine.CheckReference(arg); err != nil {
				return err
			}
		}
		return nil
	}
	return cobra.MatchAll(rangeArgs(least, most), allAreMachines)
}

// optionalArg returns the only argument of a command that takes at most one, or else "".
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// parsePairs reads KEY=VALUE arguments. A value may be empty, and may have further equals signs.
func parsePairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, hasEquals := strings.Cut(arg, "=")
		if _, repeated := pairs[key]; repeated {
			return nil, usageErrorf("%q is given twice", key)
		}
		if !hasEquals || key == "" {
			return nil, usageErrorf("%q is not KEY=VALUE", arg)
		}
		pairs[key] = value
	}
	return pairs, nil
}

// mapSlice returns the result of convert for each of the items.
func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
