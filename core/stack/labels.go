package stack

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const maxLabels = 100

var labelPattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_.:=/-]{0,254}$`)

// Labels are the tags by which a cloud block selects its workspaces. They have nothing to do with the tags
// that pick an executor.
type Labels []string

// With returns the labels and some more, in order and each once.
func (l Labels) With(more Labels) (Labels, error) {
	for _, label := range more {
		if !labelPattern().MatchString(label) {
			return nil, errors.Errorf("%q is not a tag; use 1 to 255 letters, digits and _ . : = / -", text.Line(label))
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(l, more))))
	if len(all) > maxLabels {
		return nil, errors.Errorf("a workspace has at most %d tags", maxLabels)
	}
	return all, nil
}

// Include reports whether every wanted label is among these.
func (l Labels) Include(wanted Labels) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(l, label) })
}
