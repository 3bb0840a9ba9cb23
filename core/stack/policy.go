package stack

import (
	"hash/fnv"
	"maps"
	"time"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/option"
)

const maxApprovals = 20

// ExecutionKey is the key of a policy's Execution.
const ExecutionKey = "execution"

// Policy says who may change a stack, and what Croft does with it unasked. It is no part of the
// stack's definition, so changing it makes no plan stale. PolicyOptions describes each field.
type Policy struct {
	// CheckEvery is 0 for a stack that is never checked.
	CheckEvery time.Duration

	Protect   bool
	Approvals int
	OpenPlans bool
	AutoApply bool

	Identity identity.Audience

	Execution          Execution
	ShareSensitiveWith Readers
}

// PolicyOptions are the keys of a policy, in the fleet file and as flags.
var PolicyOptions = option.Table[Policy]{
	{
		Name:    "check-every",
		Default: "never",
		Doc:     "How often to look for drift.",
		Field:   func(p *Policy) option.Value { return interval{of: &p.CheckEvery} },
	},
	{
		Name:    "protect",
		Default: "false",
		Doc:     "Refuses a destroy.",
		Field:   func(p *Policy) option.Value { return option.Bool{Of: &p.Protect} },
	},
	{
		Name:    "approvals",
		Default: "0",
		Doc:     "How many others than its author must approve a plan.",
		Field:   func(p *Policy) option.Value { return option.Int{Of: &p.Approvals, Most: maxApprovals} },
	},
	{
		Name:    "open-plans",
		Default: "false",
		Doc:     "Lets a planner plan code of its own, with the stack's credentials.",
		Field:   func(p *Policy) option.Value { return option.Bool{Of: &p.OpenPlans} },
	},
	{
		Name:    "auto-apply",
		Default: "false",
		Doc:     "Applies the stack when its definition or its inputs change.",
		Field:   func(p *Policy) option.Value { return option.Bool{Of: &p.AutoApply} },
	},
	{
		Name:  "identity",
		Doc:   "Gives the stack's jobs a signed token for this audience.",
		Field: func(p *Policy) option.Value { return &p.Identity },
	},
	{
		Name:    ExecutionKey,
		Default: Remote.String(),
		Doc:     "Where a plain engine's plan and apply run: remote, on an executor, or local.",
		Field:   func(p *Policy) option.Value { return &p.Execution },
	},
	{
		Name:  "share-sensitive-with",
		Doc:   "The stacks, with commas between them, whose terraform_remote_state gets the sensitive outputs too.",
		Field: func(p *Policy) option.Value { return &p.ShareSensitiveWith },
	},
}

// With returns the policy with some keys set as a user typed them.
func (p Policy) With(typed map[string]string) (Policy, error) {
	values := PolicyOptions.Encode(p)
	maps.Copy(values, typed)
	return PolicyOptions.Parse(values)
}

// Guarded reports whether only an admin may write the stack's state, or remove it by force.
func (p Policy) Guarded() bool {
	return p.Protect || p.Approvals > 0
}

// Loosening says what the next policy gives up of this one, in words that follow "only an admin may".
// It is empty if an operator may make the change.
func (p Policy) Loosening(next Policy) string {
	switch {
	case next.Approvals < p.Approvals:
		return "lower the approvals"
	case p.Protect && !next.Protect:
		return "unset protect"
	case next.OpenPlans && !p.OpenPlans:
		return "set open-plans"
	case next.Identity != p.Identity:
		return "change the identity"
	case p.Guarded() && next.Execution == Local && p.Execution == Remote:
		return "make the execution local"
	case p.Guarded() && next.ShareSensitiveWith != p.ShareSensitiveWith:
		return "change who reads the sensitive outputs"
	default:
		return ""
	}
}

// Changes lists the keys that differ in the next policy.
func (p Policy) Changes(next Policy) []SettingChange {
	var changes changeList
	for _, o := range PolicyOptions {
		changes.compare(o.Name, o.Field(&p).String(), o.Field(&next).String())
	}
	return changes
}

// NextCheck returns when a stack is checked next, or the zero time for never. Each stack has a moment of
// its own in the interval, which follows from its id. So stacks that were added together are not checked together.
func (p Policy) NextCheck(stackID string, after time.Time) time.Time {
	if p.CheckEvery == 0 {
		return time.Time{}
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(stackID)) // A hash takes all that is written.
	offset := time.Duration(hash.Sum64() % uint64(p.CheckEvery)).Truncate(time.Millisecond)

	latest := after.Add(-offset).Truncate(p.CheckEvery).Add(offset)
	return latest.Add(p.CheckEvery)
}

// Texts returns every key of the policy, also those that have their defaults.
func (p Policy) Texts() map[string]string {
	texts := map[string]string{}
	for _, o := range PolicyOptions {
		texts[o.Name] = o.Field(&p).String()
	}
	return texts
}

// An interval is the option.Value of a duration of at least a second, in which 0 stands for never.
type interval struct{ of *time.Duration }

func (i interval) Set(typed string) error {
	var parsed time.Duration
	if err := (option.Duration{Of: &parsed, Least: time.Second, Endless: true}).Set(typed); err != nil {
		return err
	}
	if parsed == option.Never {
		parsed = 0
	}
	*i.of = parsed
	return nil
}

func (i interval) String() string {
	if *i.of == 0 {
		return "never"
	}
	return option.FormatDuration(*i.of)
}
