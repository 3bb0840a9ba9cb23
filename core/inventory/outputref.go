package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// An OutputRef names an output of a stack of the same model, as STACK.OUTPUT.
type OutputRef string

var outputNamePattern = text.Pattern(`^[\pL_][\pL\pN_-]{0,254}$`)

// ParseOutputRef checks a reference that a user typed.
func ParseOutputRef(typed string) (OutputRef, error) {
	ref := OutputRef(strings.TrimSpace(typed))
	if ValidateName("stack", ref.Stack()) != nil || !outputNamePattern().MatchString(ref.Output()) {
		return "", errors.Errorf("%q is not STACK.OUTPUT, such as net.vpc_id", text.Line(typed))
	}
	return ref, nil
}

// Stack returns the name of the stack that has the output.
func (r OutputRef) Stack() string {
	stack, _, _ := strings.Cut(string(r), ".")
	return stack
}

// Output returns the name of the output.
func (r OutputRef) Output() string {
	_, output, _ := strings.Cut(string(r), ".")
	return output
}

// OutputRefs has an output for each name of a variable or of a setting.
type OutputRefs map[string]OutputRef

// ParseOutputRefs checks the references that a user typed. It returns nil if there are none.
func ParseOutputRefs(typed map[string]string) (OutputRefs, error) {
	if len(typed) == 0 {
		return nil, nil
	}
	refs := OutputRefs{}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		ref, err := ParseOutputRef(typed[name])
		if err != nil {
			return nil, err
		}
		refs[name] = ref
	}
	return refs, nil
}

// Texts is the reverse of ParseOutputRefs.
func (r OutputRefs) Texts() map[string]string {
	texts := make(map[string]string, len(r))
	for name, ref := range r {
		texts[name] = string(ref)
	}
	return texts
}

// Stacks returns the names of the stacks that are referred to, in order and each once.
func (r OutputRefs) Stacks() []string {
	var stacks []string
	for _, ref := range r {
		stacks = append(stacks, ref.Stack())
	}
	slices.Sort(stacks)
	return slices.Compact(stacks)
}

// String lists the references as NAME=STACK.OUTPUT, in the order of their names.
func (r OutputRefs) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		pairs = append(pairs, name+"="+string(r[name]))
	}
	return strings.Join(pairs, ", ")
}
