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

// The units of a size. All are binary, however they are spelled.
const (
	MiB Size = 1
	GiB      = 1024 * MiB
	TiB      = 1024 * GiB

	maxSize = 1024 * TiB
)

var (
	sizePattern = text.Pattern(`^(\d+(?:\.\d+)?) ?(?:([mgt])(?:i|b|ib)?)?$`)
	sizeUnits   = map[string]Size{"m": MiB, "g": GiB, "t": TiB}
)

// ParseSize reads a size such as 512M, 4G, 4GB, 4GiB or 1.5g, and rounds it up
// to a whole mebibyte.
func ParseSize(s string) (Size, error) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(s))
	if match == nil {
		return 0, errors.Errorf("%q is not a size such as 512M, 4G or 1.5T", s)
	}
	if match[2] == "" {
		return 0, errors.Errorf("size %q needs a unit, as in %sM or %sG", s, match[1], match[1])
	}
	number, err := strconv.ParseFloat(match[1], 64)
	size := math.Ceil(number * float64(sizeUnits[match[2]]))
	if err != nil || size < 1 || size > float64(maxSize) {
		return 0, errors.Errorf("size %q is not between 1M and %v", s, maxSize)
	}
	return Size(size), nil
}

// Bytes returns the size in bytes.
func (s Size) Bytes() int64 {
	return int64(s) << 20
}

// String returns the size in the largest unit that divides it.
func (s Size) String() string {
	switch {
	case s%TiB == 0:
		return strconv.FormatInt(int64(s/TiB), 10) + "T"
	case s%GiB == 0:
		return strconv.FormatInt(int64(s/GiB), 10) + "G"
	}
	return strconv.FormatInt(int64(s), 10) + "M"
}
