// Package containertypes lists the types of cloud that can also make containers on a machine.
// They are all that an agent needs.
package containertypes

import (
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/lxd"
	"github.com/croftworks/croft/environs/oci"
	"github.com/croftworks/croft/environs/process"
	"github.com/croftworks/croft/environs/qemu"
)

// All returns the provider of each type.
func All() []environs.Provider {
	return []environs.Provider{oci.Provider{}, qemu.Provider{}, process.Provider{}, lxd.Provider{}}
}
