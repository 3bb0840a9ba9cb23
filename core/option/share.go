package option

import (
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// shareBits bounds a share at about a million, so that no sum or product of shares overflows.
const shareBits = 20

// Share is a number of machines, such as 2, or a percentage of some count, such as 40%.
type Share struct {
	// N is the number of machines, or the percentage if Percent is set.
	N       int
	Percent bool
}

// Set implements Value.
func (s *Share) Set(text string) error {
	number, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, shareBits)
	if err != nil || (percent && n > 100) {
		return errors.Errorf("%q is neither a whole number nor a percentage from 0%% to 100%%", text)
	}
	*s = Share{N: int(n), Percent: percent}
	return nil
}

// String implements Value.
func (s Share) String() string {
	if s.Percent {
		return strconv.Itoa(s.N) + "%"
	}
	return strconv.Itoa(s.N)
}

// Floor returns how many machines of a count the share is. A percentage is rounded down.
func (s Share) Floor(count int) int {
	if s.Percent {
		return count * s.N / 100
	}
	return s.N
}

// Ceil returns how many machines of a count the share is. A percentage is rounded up.
func (s Share) Ceil(count int) int {
	if s.Percent {
		return (count*s.N + 99) / 100
	}
	return s.N
}
