package fleetcodec

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
)

func encodeStack(declared fleet.Stack) *croftv1.StackSpec {
	return &croftv1.StackSpec{
		Name:            declared.Name,
		SharedVariables: jobwire.EncodeValues(declared.Shared),
		Settings: &croftv1.StackEdit{
			Template:      declared.Template.String(),
			Source:        jobwire.EncodeSource(declared.Source),
			JsonVariables: jobwire.EncodeValues(declared.Variables),
			VarsFrom:      declared.VarsFrom.Texts(),
			Env:           declared.Env,
			Credentials:   declared.Credentials,
			ExecutorTags:  declared.Tags,
			FreshState:    declared.FreshState,
			Workspace:     declared.Workspace,
			Policy:        stack.PolicyOptions.Encode(declared.Policy),
		},
	}
}

// DecodeStack converts one stack of a fleet. Its source gets the archive that the fleet has for it, if there is one.
func DecodeStack(spec *croftv1.StackSpec, archives map[string][]byte) (fleet.Stack, error) {
	if err := inventory.ValidateName("stack", spec.GetName()); err != nil {
		return fleet.Stack{}, err
	}
	declared, err := decodeStack(spec)
	if err != nil {
		return fleet.Stack{}, errors.Annotatef(err, "stack %q", spec.GetName())
	}
	if source := declared.Source; source != nil && len(source.Archive) == 0 {
		source.Archive = archives[source.Digest]
	}
	return fleet.Stack{Declared: declared}, nil
}

func decodeStack(spec *croftv1.StackSpec) (stack.Declared, error) {
	edit, err := jobwire.DecodeStackEdit(spec.GetSettings())
	if err != nil {
		return stack.Declared{}, err
	}
	if len(edit.Typed)+len(edit.UnsetVariables)+len(edit.UnsetEnv)+len(edit.UnsetCredentials)+len(edit.UnsetTags) > 0 {
		return stack.Declared{}, errors.New("in a fleet, its variables are all in JSON, and nothing is unset")
	}
	if edit.Source == nil && edit.Set.Template.Name == "" {
		return stack.Declared{}, errors.New("it needs a source or a template")
	}

	policy, err := stack.PolicyOptions.Parse(edit.Policy)
	if err != nil {
		return stack.Declared{}, err
	}
	shared, err := jobwire.DecodeValues(spec.GetSharedVariables())
	if err != nil {
		return stack.Declared{}, err
	}
	return stack.Declared{Name: spec.GetName(), Settings: edit.Set, Source: edit.Source, Policy: policy, Shared: shared}, nil
}
