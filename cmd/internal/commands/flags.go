package commands

import (
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/option"
)

// defaultTimeout is how long a command waits unless it is given --timeout.
const defaultTimeout = 10 * time.Minute

// addFormatFlag gives a command the flag --format, which session.print obeys, and its other spellings.
func (s *session) addFormatFlag(command *cobra.Command) {
	flags := command.Flags()
	flags.VarP(&s.format, "format", "o", "how to print the data; --json is short for --format json")
	flags.BoolFunc("json", "", func(value string) error {
		if value != "true" {
			return errors.New("it takes no value")
		}
		return s.format.Set(string(output.AsJSON))
	})
	flags.Lookup("json").Hidden = true
	completeFlag(command, "format", completeFrom(output.Formats()))
}

// allowMarkdown lets a command's flag --format take markdown too. The command must print that itself.
func (s *session) allowMarkdown(command *cobra.Command) {
	command.Flags().Lookup("format").Value = output.FormatOrMarkdown{Format: &s.format}
}

// acceptOtherSpellings lets a user type a flag by the name that other programs give it.
func acceptOtherSpellings(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "output" {
		return "format"
	}
	return pflag.NormalizedName(name)
}

// wholeLog is the value of --tail that leaves no line out.
const wholeLog = -1

// addTailFlag gives a command that prints a log the flag --tail.
func addTailFlag(command *cobra.Command, tail *int) {
	command.Flags().IntVarP(tail, "tail", "n", wholeLog, "begin with this many of the last lines; -1 is all")
}

// linesBeforeTail returns how many of a log's lines the value of --tail leaves out.
func linesBeforeTail(lines, tail int) int {
	if tail < 0 {
		return 0
	}
	return max(0, lines-tail)
}

// addTimeoutFlag gives a command the flag --timeout, which limits each of its waits.
func (s *session) addTimeoutFlag(command *cobra.Command) {
	s.timeout = defaultTimeout
	command.Flags().Var(newDurationValue(&s.timeout), "timeout", "how long to wait")
}

// addWaitFlags gives a command the flags --wait and --timeout, which session.waitIfAsked obeys.
func (s *session) addWaitFlags(command *cobra.Command) {
	command.Flags().BoolVar(&s.waitFlag, "wait", false, "follow the change until it is done")
	s.addTimeoutFlag(command)
}

// addFilterFlags gives a command the flags --pool and --status, which fill in a filter.
func (s *session) addFilterFlags(command *cobra.Command, f *filter.Filter) {
	flags := command.Flags()
	flags.StringSliceVar(&f.Pools, "pool", nil, "only the machines of these pools, with their containers")
	flags.StringSliceVar(&f.Statuses, "status", nil,
		"only those whose agent or instance has one of these statuses, "+
			"or that are busy, idle, dying or failed in their run")
	completeFlag(command, "pool", s.completeWith(s.poolNames))
	completeFlag(command, "status", completeFrom(filter.Statuses()))

	// An empty flag would set no condition. So a script with an unset variable, as in
	// --pool "$POOL" --status down, would pick more machines than was meant.
	command.PreRunE = func(*cobra.Command, []string) error {
		emptyPools := flags.Changed("pool") && len(f.Pools) == 0
		emptyStatuses := flags.Changed("status") && len(f.Statuses) == 0
		if emptyPools || emptyStatuses {
			return usageErrorf("--pool and --status cannot be empty")
		}
		return nil
	}
}

// requireFlag makes one of a command's flags mandatory.
func requireFlag(command *cobra.Command, name string) {
	_ = command.MarkFlagRequired(name) // This fails only if the command has no such flag.
}

// durationValue is the value of a flag that reads a duration as a fleet file does, such as 30d.
type durationValue struct{ option.Duration }

func newDurationValue(target *time.Duration) pflag.Value {
	return durationValue{Duration: option.Duration{Of: target}}
}

// Type implements pflag.Value.
func (durationValue) Type() string { return "duration" }

// A timeDirection says whether a duration in a flag means so long ago, or so long from now.
type timeDirection int

const (
	intoThePast timeDirection = iota
	intoTheFuture
)

// parseTimeFlag reads the value of a flag that names a time. The value is a time with its zone, a
// date, which means that day's beginning in the local zone, or a duration that counts from now.
func parseTimeFlag(flag, value string, now time.Time, direction timeDirection) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		return day, nil
	}

	var deadline option.Deadline
	err := deadline.Set(value)
	isNever := deadline == option.Deadline{}
	if err != nil || isNever {
		return time.Time{}, usageErrorf(
			"%s takes a duration such as 12h or 30d, a date, or a time such as 2030-01-31T18:00:00Z, and not %q",
			flag, value)
	}
	if direction == intoThePast {
		deadline.After = -deadline.After
	}
	return deadline.From(now), nil
}
