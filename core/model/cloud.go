package model

import (
	"maps"

	"github.com/croftworks/croft/core/machine"
)

// CloudType names a provider, such as "oci".
type CloudType string

// Settings configure a cloud. The cloud's type decides which keys there are.
type Settings map[string]string

// With returns the settings that hold for one machine: a copy of the cloud's, with the machine's
// overrides on top.
func (s Settings) With(overrides machine.Overrides) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, overrides)
	return merged
}
