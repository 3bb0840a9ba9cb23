package inventory

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
)

// ClaimPolicy is the key "claims" of a pool. ClaimOptions describes each field.
type ClaimPolicy struct {
	PerUser  int
	MaxTime  time.Duration
	IdleStop time.Duration
}

// ClaimOptions are the keys of "claims". One is always encoded, so that "claims: {}" is not taken for none.
var ClaimOptions = option.Table[ClaimPolicy]{
	{
		Name:          "per-user",
		Default:       "1",
		Doc:           "How many of the pool's machines one user may have.",
		AlwaysEncoded: true,
		Field:         func(p *ClaimPolicy) option.Value { return option.Int{Of: &p.PerUser, Least: 1, Most: MaxPoolCount} },
	},
	{
		Name:    "max-time",
		Default: "never",
		Doc:     "The longest that a claim may last, with its extensions.",
		Field: func(p *ClaimPolicy) option.Value {
			return option.Duration{Of: &p.MaxTime, Least: time.Second, Endless: true}
		},
	},
	{
		Name:    "idle-stop",
		Default: "never",
		Doc:     "A claimed machine is stopped after this long without a connection or a busy file.",
		Field: func(p *ClaimPolicy) option.Value {
			return option.Duration{Of: &p.IdleStop, Least: time.Second, Endless: true}
		},
	},
}

// LengthOf returns how long a new claim lasts. A user who asks for 0 gets the most that is allowed.
func (p ClaimPolicy) LengthOf(asked time.Duration) (time.Duration, error) {
	if asked == 0 {
		return p.MaxTime, nil
	}
	if asked < time.Second {
		return 0, errors.New("a claim lasts for at least 1s")
	}
	if asked > p.MaxTime {
		return 0, errors.Errorf("a claim from this pool lasts for at most %s, which is its max-time", option.FormatDuration(p.MaxTime))
	}
	return asked, nil
}

// Extended returns the length of a claim after it is extended. A user who asks for 0 gets all that is left.
func (p ClaimPolicy) Extended(length, more time.Duration) (time.Duration, error) {
	left := p.MaxTime - length
	switch {
	case length == option.Never:
		return 0, errors.New("it has no end of its own")
	case more < 0:
		return 0, errors.New("a claim cannot be shortened")
	case left <= 0:
		return 0, errors.Errorf("it already lasts for its pool's max-time, which is %s", option.FormatDuration(p.MaxTime))
	case more == 0:
		return p.MaxTime, nil
	case more > left:
		return 0, errors.Errorf("its pool's max-time of %s leaves only %s more", option.FormatDuration(p.MaxTime), option.FormatDuration(left))
	default:
		return length + more, nil
	}
}
