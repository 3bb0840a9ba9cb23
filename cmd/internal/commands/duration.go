package commands

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/croftworks/croft/core/option"
)

// durationFlag returns a flag that reads a duration as a fleet file does.
func durationFlag(of *time.Duration) pflag.Value {
	return durationValue{Duration: option.Duration{Of: of}}
}

type durationValue struct{ option.Duration }

func (durationValue) Type() string { return "duration" }
