package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// This file reads one stack's outputs for another, and says whether a stack is outdated.

// publishedOutputs returns the outputs that others take, each marked if it has a secret in it. While
// a job or an engine holds the stack, they are those from before, since a state in between may lack some.
func (t *stackTx) publishedOutputs() (map[string]stack.Output, error) {
	number := t.State.Number
	if t.Lock.Held() {
		number = t.lockedState
	}
	if t.Job != 0 {
		holder, err := t.requireJob(t.Job)
		if err != nil {
			return nil, err
		}
		number = holder.originalStateVersion
	}
	return t.outputsIn(stack.Revealed, number)
}

// outputsIn returns the outputs of a version of the state, in one of their forms.
func (t *stackTx) outputsIn(form stack.OutputForm, number int) (map[string]stack.Output, error) {
	outputs, err := t.outputsAt(number)
	if err != nil {
		return nil, err
	}
	masker, err := t.masker()
	if err != nil {
		return nil, err
	}
	for name, output := range outputs {
		outputs[name] = output.In(form, masker)
	}
	return outputs, nil
}

// outputAt returns the value of an output, or a refusal that says why there is none.
func (t *modelTx) outputAt(ref inventory.OutputRef) (stack.Output, error) {
	source, err := t.requireStack(ref.Stack())
	if err != nil {
		return stack.Output{}, errors.Annotatef(err, "the output %s has no value", ref)
	}
	outputs, err := source.publishedOutputs()
	if err != nil {
		return stack.Output{}, err
	}
	if output, exists := outputs[ref.Output()]; exists {
		return output, nil
	}

	advice := "first run: " + source.command("apply")
	if len(outputs) > 0 {
		advice = "the stack has " + text.JoinAll(slices.Sorted(maps.Keys(outputs)))
	}
	return stack.Output{}, refuse(ErrConflict, "the output %s has no value; %s", ref, advice)
}

// withPresentInputs returns some settings with the values that their inputs have now. Known has
// values that are taken in the place of those.
func (t *stackTx) withPresentInputs(settings stack.Settings, known stack.Inputs) (stack.Settings, error) {
	inputs := stack.Inputs{}
	maps.Copy(inputs, known)
	for _, name := range slices.Sorted(maps.Keys(settings.VarsFrom)) {
		if _, isKnown := inputs[name]; isKnown {
			continue
		}
		var err error
		inputs[name], err = t.model.outputAt(settings.VarsFrom[name])
		if err != nil {
			return stack.Settings{}, err
		}
	}
	return settings.WithInputs(inputs), nil
}

// lastAppliedSettings returns the definition and the inputs that the resources follow, or nil if that is not known.
func (t *stackTx) lastAppliedSettings() (*stack.Settings, error) {
	if t.LastApplied == 0 {
		return nil, nil
	}
	settings, err := t.settingsOfJob(t.LastApplied)
	if err != nil {
		return nil, err
	}
	return &settings, nil
}

// isLastApplied reports whether some settings, with their inputs, are those last applied.
func (t *stackTx) isLastApplied(settings stack.Settings) (bool, error) {
	applied, err := t.lastAppliedSettings()
	return applied != nil && applied.SameAs(settings), err
}

// A definitionStatus compares a stack's present definition and inputs with those last applied.
type definitionStatus struct {
	// present are the stack's settings with the present inputs. If inputTrouble is set, one of those has no value.
	present      stack.Settings
	inputTrouble string

	outdated bool
}

func (t *stackTx) definitionStatus() (definitionStatus, error) {
	// Nothing is to follow a destroy by itself, and the provisioner has its own view of an instance.
	if t.Status == stack.Destroyed || t.Instance != nil {
		return definitionStatus{present: t.Settings}, nil
	}
	lacksCode, err := t.lacksCode()
	if err != nil || lacksCode {
		return definitionStatus{present: t.Settings}, err
	}

	present, err := t.withPresentInputs(t.Settings, nil)
	if isDatabaseError(err) {
		return definitionStatus{}, err
	}
	if err != nil {
		return definitionStatus{inputTrouble: err.Error(), outdated: true}, nil //nolint:nilerr // the refusal is part of the answer
	}
	isApplied, err := t.isLastApplied(present)
	return definitionStatus{present: present, outdated: !isApplied}, err
}

// unsettledInput says why the stack's inputs may be about to change, or returns "" if there is no reason.
func (t *stackTx) unsettledInput() (string, error) {
	for _, name := range t.VarsFrom.Stacks() {
		source, err := t.model.requireStack(name)
		if err != nil {
			return "", err
		}
		if source.Job != 0 {
			return fmt.Sprintf("stack %s is busy with job %s", name, source.Job), nil
		}
		if source.Lock.Held() {
			return fmt.Sprintf("stack %s is %s", name, source.Lock), nil
		}
		if source.Status == stack.Failed {
			return fmt.Sprintf("stack %s has failed", name), nil
		}
		if !source.Policy.AutoApply {
			continue
		}
		ofSource, err := source.definitionStatus()
		if err != nil {
			return "", err
		}
		if ofSource.outdated {
			return fmt.Sprintf("stack %s is to be applied first", name), nil
		}
	}
	return "", nil
}

// checkInputGraph refuses a cycle, and an input from a stack that does not exist. Changed has the
// inputs that some stacks are to have, in the place of those on record.
func (t *modelTx) checkInputGraph(changed map[string]inventory.OutputRefs) error {
	stacks, err := t.allStacks()
	if err != nil {
		return err
	}
	graph := stack.Graph{}
	for _, s := range stacks {
		graph[s.Name] = s.VarsFrom.Stacks()
	}
	for name, refs := range changed {
		graph[name] = refs.Stacks()
	}

	for _, name := range slices.Sorted(maps.Keys(changed)) {
		for _, source := range graph[name] {
			if _, exists := graph[source]; !exists {
				return refuse(errors.NotValid, "stack %s takes an output of stack %q, which does not exist; %s",
					name, source, text.Suggest(source, slices.Sorted(maps.Keys(graph))))
			}
		}
	}
	if cycle := graph.Cycle(); cycle != nil {
		return refuse(errors.NotValid, "the stacks' inputs would form a cycle: %s", strings.Join(cycle, " reads "))
	}
	return nil
}
