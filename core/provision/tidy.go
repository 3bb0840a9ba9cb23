package provision

import (
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// maxAddresses is how many of an instance's addresses are stored.
const maxAddresses = 32

// Tidy returns what may be stored of a cloud's description of an instance. Each text becomes one
// bounded line, the addresses are bounded in number, and the tags are dropped.
func Tidy(described instance.Instance) instance.Instance {
	tidy := instance.Instance{
		ID:    described.ID,
		Power: described.Power,
		Zone:  text.Line(described.Zone),
		Image: text.Line(described.Image),
		Note:  text.Line(described.Note),
	}
	count := min(len(described.Addresses), maxAddresses)
	for _, address := range described.Addresses[:count] {
		tidy.Addresses = append(tidy.Addresses, text.Line(address))
	}
	return tidy
}
