package commands

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/cmd/internal/home"
)

// isDefault reports whether a flag has the value that it has when it is not given.
func isDefault(flag *pflag.Flag) bool {
	value := flag.Value.String()
	// The zero value of --log-format stands for text.
	return value == flag.DefValue || (flag.Name == "log-format" && value == "text")
}

// recall gives each flag that was not given the value that is remembered for it. It returns the names
// of those flags, and not their values, since the URL of a mirror may have a password.
func recall(set *pflag.FlagSet, remembered home.Flags) (recalled []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(remembered)) {
		// A flag that this croft lacks was remembered by a later one.
		if set.Lookup(name) == nil || set.Changed(name) {
			continue
		}
		for _, value := range remembered[name] {
			if err := set.Set(name, value); err != nil {
				return nil, errors.Errorf("the value that is remembered for --%s is of no use: %v; give the flag another", name, err)
			}
		}
		recalled = append(recalled, "--"+name)
	}
	return recalled, nil
}

// toRemember returns the flags that differ from their defaults. So giving a flag its default forgets it.
func toRemember(set *pflag.FlagSet) home.Flags {
	flags := home.Flags{}
	set.VisitAll(func(flag *pflag.Flag) {
		if !isDefault(flag) {
			flags[flag.Name] = flagValues(flag)
		}
	})
	return flags
}

// differing returns, as they would be typed, the flags that were given another value than is remembered.
func differing(set *pflag.FlagSet, remembered home.Flags) (typed []string) {
	wanted := toRemember(set)
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Equal(wanted[flag.Name], remembered[flag.Name]) {
			typed = append(typed, "--"+flag.Name+"="+strings.Join(flagValues(flag), ","))
		}
	})
	return typed
}

// explainRecalled adds to the error of a start the flags that the user may have forgotten.
func explainRecalled(err error, recalled []string) error {
	if len(recalled) == 0 {
		return err
	}
	return fmt.Errorf("%w; the controller remembers %s, and forgets a flag that is given its default or an empty value",
		err, strings.Join(recalled, ", "))
}
