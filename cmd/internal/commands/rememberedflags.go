package commands

// A controller's flags hold for its later starts too. The functions in this file convert between
// a set of flags and the values that the home stores.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/cmd/internal/home"
)

// flagsToRemember returns the flags whose values differ from their defaults. So a user makes the
// controller forget a flag by giving the flag its default.
func flagsToRemember(set *pflag.FlagSet) home.Flags {
	flags := home.Flags{}
	set.VisitAll(func(flag *pflag.Flag) {
		if !hasDefaultValue(flag) {
			flags[flag.Name] = flagValues(flag)
		}
	})
	return flags
}

func hasDefaultValue(flag *pflag.Flag) bool {
	value := flag.Value.String()
	// The default of --log-format is the empty string, which stands for text.
	if flag.Name == "log-format" && value == "text" {
		return true
	}
	return value == flag.DefValue
}

// flagValues returns the values that a flag must be given, one after the other, to have the value
// that it has now.
func flagValues(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// restoreFlags gives each flag that the user did not give its remembered value. It returns the
// names of those flags for a message, without the values, since a mirror's URL may hold a password.
func restoreFlags(set *pflag.FlagSet, remembered home.Flags) ([]string, error) {
	var restored []string
	for _, name := range slices.Sorted(maps.Keys(remembered)) {
		// A flag that this croft does not know was remembered by a later release.
		isUnknown := set.Lookup(name) == nil
		if isUnknown || set.Changed(name) {
			continue
		}

		for _, value := range remembered[name] {
			if err := set.Set(name, value); err != nil {
				return nil, errors.Errorf(
					"the value that is remembered for --%s is of no use: %v; give the flag another", name, err)
			}
		}
		restored = append(restored, "--"+name)
	}
	return restored, nil
}

// mentionRestoredFlags adds the restored flags to the error of a start. One of them may be the
// cause, and the user may have forgotten it.
func mentionRestoredFlags(err error, restored []string) error {
	if len(restored) == 0 {
		return err
	}
	return fmt.Errorf("%w; the controller remembers %s, and forgets a flag that is given its default or an empty value",
		err, strings.Join(restored, ", "))
}

// flagsUnlikeRemembered returns, as they would be typed, the flags that the user gave with another
// value than is remembered.
func flagsUnlikeRemembered(set *pflag.FlagSet, remembered home.Flags) []string {
	wanted := flagsToRemember(set)
	var differing []string
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Equal(wanted[flag.Name], remembered[flag.Name]) {
			differing = append(differing, "--"+flag.Name+"="+strings.Join(flagValues(flag), ","))
		}
	})
	return differing
}
