// Package instance describes what a cloud runs for a machine. A machine is Croft's record, and an
// instance is the virtual machine, container or process behind that record.
//
// Begin with [Instance]. Its [Tags] carry the [Token] by which Croft recognises an instance even
// if the cloud's answer to the start was lost.
package instance

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/juju/errors"
)

// ID is a cloud's own name for an instance.
type ID string

const maxIDBytes = 256

// Validate refuses an id that could not be stored, printed and typed again.
func (id ID) Validate() error {
	switch {
	case id == "":
		return errors.New("the instance id is empty")
	case len(id) > maxIDBytes:
		return errors.Errorf("the instance id is longer than %d bytes", maxIDBytes)
	case !isPrintable(string(id)):
		return errors.Errorf("the instance id %q has characters that cannot be printed", id)
	}
	return nil
}

func isPrintable(s string) bool {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unprintable)
}

// Instance is what a cloud reports about one instance.
type Instance struct {
	// ID must stay the same for as long as the instance exists.
	ID ID

	// Tags are the tags that the instance was started with. A cloud must fill them in whenever it
	// lists its instances.
	Tags Tags

	// Power is On, the zero value, unless the cloud knows that the instance does not run.
	Power Power

	// Zone and Addresses are empty where the cloud does not know them.
	Zone      string
	Addresses []string

	// Image is the digest of the image that the instance was made from, such as "sha256:9f86...".
	// It is empty where the cloud does not know one.
	Image string

	// Note tells the user something about a new instance, such as a constraint
	// that could not be enforced. The note becomes the message of the instance's status.
	Note string
}

// Power says whether an instance runs.
type Power int

const (
	// On is an instance that runs, or is about to.
	On Power = iota

	// Off is an instance that exists and does not run.
	Off

	// Unfinished is an instance whose start was cut short. It is never adopted:
	// a start with the same token finishes it, or else it is destroyed.
	Unfinished
)

// Status is what Croft knows of a machine's instance.
type Status string

// The statuses of an instance. Later releases may add more.
const (
	Pending    Status = "pending"
	Allocating Status = "allocating"
	Running    Status = "running"
	Failed     Status = "error"
	PoweredOff Status = "off"
	Missing    Status = "missing"
	Destroying Status = "destroying"
)
