package scale

import (
	"fmt"
	"maps"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
)

// Options are the keys of "scale", except its schedule.
var Options = option.Table[Policy]{
	{
		Name:  "max",
		Doc:   "The most machines that the pool may have.",
		Field: func(p *Policy) option.Value { return count{of: &p.Max} },
	},
	{
		Name:    "min",
		Default: "0",
		Doc:     "The fewest machines that the pool has.",
		Field:   func(p *Policy) option.Value { return count{of: &p.Min, isRequired: true} },
	},
	{
		Name:    "spare",
		Default: "0",
		Doc:     "How many idle machines are kept ready.",
		Field:   func(p *Policy) option.Value { return count{of: &p.Spare, isRequired: true} },
	},
	{
		Name:    "idle-timeout",
		Default: "5m",
		Doc:     "How long a machine beyond those may be idle.",
		Field:   func(p *Policy) option.Value { return option.Duration{Of: &p.IdleTimeout, Endless: true} },
	},
}

// EntryOptions are the keys of an entry of a schedule.
var EntryOptions = option.Table[Entry]{
	{
		Name:    "days",
		Default: "mon-sun",
		Doc:     "The days on which its hours begin, such as mon-fri or sat,sun.",
		Field:   func(e *Entry) option.Value { return &e.Days },
	},
	{
		Name:    "hours",
		Default: "00:00-24:00",
		Doc:     "When it holds on those days, such as 08:00-18:00 or 22:00-06:00.",
		Field:   func(e *Entry) option.Value { return &e.Hours },
	},
	{
		Name:    "time-zone",
		Default: "UTC",
		Doc:     "The zone of its days and hours, such as Europe/Berlin.",
		Field:   func(e *Entry) option.Value { return &e.Zone },
	},
	{Name: "min", Doc: "The pool's min meanwhile.", Field: func(e *Entry) option.Value { return count{of: &e.Min} }},
	{Name: "max", Doc: "The pool's max meanwhile.", Field: func(e *Entry) option.Value { return count{of: &e.Max} }},
	{Name: "spare", Doc: "The pool's spare meanwhile.", Field: func(e *Entry) option.Value { return count{of: &e.Spare} }},
}

// A policy is stored and sent among the other keys of its pool, as "scale.max" and "scale.schedule.1.days".
// So a controller that does not know them refuses the pool, and does not take it for an empty one.
const keyPrefix = "scale."

func entryPrefix(index int) string { return fmt.Sprintf("schedule.%d.", index+1) }

// AddKeys adds those of a policy to the keys of its pool, and returns them all. The policy may be nil.
func AddKeys(poolKeys map[string]string, p *Policy) map[string]string {
	if p == nil {
		return poolKeys
	}
	Options.EncodeInto(poolKeys, keyPrefix, *p)
	for i, entry := range p.Schedule {
		EntryOptions.EncodeInto(poolKeys, keyPrefix+entryPrefix(i), entry)
	}
	return poolKeys
}

// CutKeys is the reverse of AddKeys. It returns the policy, or nil if there is none, and the keys that it
// has not read. Those may include keys of a later release.
func CutKeys(poolKeys map[string]string) (_ *Policy, rest map[string]string, _ error) {
	if _, hasPolicy := poolKeys[keyPrefix+"max"]; !hasPolicy {
		return nil, poolKeys, nil
	}
	rest = maps.Clone(poolKeys)
	policy, _, err := Options.Cut(rest, keyPrefix)
	if err != nil {
		return nil, nil, errors.Annotate(err, "scale")
	}
	for {
		entry, isFound, err := EntryOptions.Cut(rest, keyPrefix+entryPrefix(len(policy.Schedule)))
		if err != nil {
			return nil, nil, errors.Annotate(err, "scale")
		}
		if !isFound {
			return &policy, rest, nil
		}
		policy.Schedule = append(policy.Schedule, entry)
	}
}

// String returns the entry as a fleet file would have it, without the limits that it leaves alone.
func (e Entry) String() string {
	var pairs []string
	for _, o := range EntryOptions {
		if value := o.Field(&e).String(); value != "" {
			pairs = append(pairs, o.Name+": "+value)
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
