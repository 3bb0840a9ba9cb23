package constraints

import (
	"math"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Size is an amount of memory or disk, in mebibytes.
type Size int64

// The units of a size. All are binary, however a user spells them: 1GB is 1024 MiB.
const (
	MiB Size = 1
	GiB      = 1024 * MiB
	TiB      = 1024 * GiB
)

const (
	maxSize     = 1024 * TiB
	bytesPerMiB = 1 << 20
)

var (
	// sizePattern matches a size in lower case. Its groups are the number and the first letter
	// of the unit. The unit is optional here so that a missing one gets an error of its own.
	sizePattern = text.Pattern(`^(\d+(?:\.\d+)?) ?(?:([mgt])(?:i|b|ib)?)?$`)

	unitsByLetter = map[string]Size{"m": MiB, "g": GiB, "t": TiB}
)

// ParseSize reads a size such as 512M, 4G, 4GB, 4GiB or 1.5g, and rounds it up to a whole
// mebibyte.
func ParseSize(s string) (Size, error) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(s))
	if match == nil {
		return 0, errors.Errorf("%q is not a size such as 512M, 4G or 1.5T", s)
	}
	digits, unitLetter := match[1], match[2]
	if unitLetter == "" {
		return 0, errors.Errorf("size %q needs a unit, as in %sM or %sG", s, digits, digits)
	}

	// The pattern admits only numbers. One that is too large for a float parses as infinity,
	// which the check of the range refuses.
	number, _ := strconv.ParseFloat(digits, 64)
	mebibytes := math.Ceil(number * float64(unitsByLetter[unitLetter]))
	if mebibytes < 1 || mebibytes > float64(maxSize) {
		return 0, errors.Errorf("size %q is not between 1M and %v", s, maxSize)
	}
	return Size(mebibytes), nil
}

// Bytes returns the size in bytes.
func (s Size) Bytes() int64 {
	return int64(s) * bytesPerMiB
}

// String returns the size in the largest unit that divides it evenly.
func (s Size) String() string {
	switch {
	case s%TiB == 0:
		return strconv.FormatInt(int64(s/TiB), 10) + "T"
	case s%GiB == 0:
		return strconv.FormatInt(int64(s/GiB), 10) + "G"
	default:
		return strconv.FormatInt(int64(s), 10) + "M"
	}
}
