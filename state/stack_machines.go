package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// The machines that a stack declares need no worker. Their rows change in the transactions of the
// stack's jobs: when an apply begins, and when its result comes.

// prepareDeclaredMachines is called when an apply begins. It records a machine for each of the
// template's keys that has none, so that its agent can join as soon as it runs. And it lets one more
// agent join as each machine whose instance the plan may replace.
//
// Planned has the instance that each key will have, or "" where the plan does not know that yet.
func (t *stackTx) prepareDeclaredMachines(keys []string, planned map[string]instance.ID) error {
	return t.eachDeclaration(func(d declaration, m *machineRow) error {
		if !slices.Contains(keys, d.key) {
			return nil
		}
		if m == nil {
			return t.model.insertMachine(inventory.Machine{
				ID:      d.machineID,
				Name:    t.model.hostName(d.key, d.machineID),
				Stack:   t.Name,
				Attempt: inventory.Attempt{Token: d.token},
			})
		}

		next, inPlan := planned[d.key]
		present := cmp.Or(m.Instance.ID, d.plannedInstance)
		mayBeReplaced := next == "" || (present != "" && present != next)
		if !inPlan || !mayBeReplaced {
			return nil
		}
		return t.Exec(`UPDATE declared SET armed = TRUE, planned = $2 WHERE token = $1`, d.token, next)
	})
}

// applyResult is what the end of an apply or a destroy says about a stack's machines.
type applyResult struct {
	jobID     job.ID
	succeeded bool

	// complete is set if the job succeeded, and covered the whole stack.
	complete bool

	// stateIsEmpty is set if the job has left no resources.
	stateIsEmpty bool

	// wanted reports whether the job was to create the machine with a key.
	wanted func(key string) bool

	// before and after have the instances in the state's output of machines, as the job found it
	// and as it left it. Unusable says what is wrong with the other entries of that output.
	before   map[string]instance.Instance
	after    map[string]instance.Instance
	unusable map[string]error
}

// updateDeclaredMachines brings the stack's machines in line with the state that a job has left.
func (t *stackTx) updateDeclaredMachines(j *jobRow, outcome job.Status, current stack.State) error {
	declarations, err := t.declarations()
	if err != nil || len(declarations) == 0 {
		return err
	}
	result, err := t.applyResultOf(j, outcome, current)
	if err != nil {
		return err
	}

	var remaining []string
	err = t.eachDeclaration(func(d declaration, m *machineRow) error {
		if result.hasRemoved(d.key) {
			return nil
		}
		remaining = append(remaining, d.key)
		if m == nil {
			return nil
		}
		return t.updateDeclaredMachine(d, m, result)
	})
	if err != nil {
		return err
	}
	return t.removeDeclaredExcept(remaining)
}

func (t *stackTx) applyResultOf(j *jobRow, outcome job.Status, current stack.State) (applyResult, error) {
	// The template may have been removed while the job was lost. Any key may then have been wanted.
	source, err := t.templateAt(j.Template)
	templateIsGone := isNotFound(err)
	if err != nil && !templateIsGone {
		return applyResult{}, err
	}
	original, err := t.stateIfKept(j.originalStateVersion)
	if err != nil {
		return applyResult{}, err
	}

	result := applyResult{
		jobID:        j.ID,
		succeeded:    outcome == job.Succeeded,
		complete:     outcome == job.Succeeded && j.Options.Whole(),
		stateIsEmpty: len(current.Resources) == 0,
		wanted: func(key string) bool {
			return j.Kind == job.Apply && (templateIsGone || slices.Contains(source.Machines, key))
		},
	}
	result.before, _ = original.Machines()
	result.after, result.unusable = current.Machines()
	return result, nil
}

// hasRemoved reports whether the job has certainly destroyed the machine with a key. A destroy takes
// the output away first, so the key's absence alone proves nothing.
func (r applyResult) hasRemoved(key string) bool {
	if r.wanted(key) {
		return false
	}
	_, inOutput := r.after[key]
	return r.complete || (!inOutput && r.stateIsEmpty)
}

func (t *stackTx) updateDeclaredMachine(d declaration, m *machineRow, result applyResult) error {
	output, inOutput := result.after[d.key]

	// After a failure the output may still name the old instance, whose agent has been replaced.
	outputIsStale := !result.succeeded && m.Instance.ID == "" && output.ID == result.before[d.key].ID
	if inOutput && !outputIsStale {
		return t.recordDeclaredInstance(d, m, provision.Tidy(output), result.succeeded)
	}

	switch {
	case result.complete && result.unusable[d.key] != nil:
		message := fmt.Sprintf("its entry in the output %s is of no use: %v", template.MachinesOutput, result.unusable[d.key])
		m.setInstanceStatus(instance.Failed, text.Line(message))
	case result.complete:
		m.setInstanceStatus(instance.Failed, "it is absent from the output "+template.MachinesOutput)
	case m.Instance.Status == instance.Pending:
		message := fmt.Sprintf("job %s ended before the output %s had it", result.jobID, template.MachinesOutput)
		m.setInstanceStatus(instance.Failed, message)
	}
	return t.model.saveMachine(m)
}

// recordDeclaredInstance gives a declared machine the instance that the output names.
func (t *stackTx) recordDeclaredInstance(d declaration, m *machineRow, output instance.Instance, jobSucceeded bool) error {
	replaced := d.mayRejoin && m.Instance.ID != output.ID
	if replaced {
		if err := t.model.expectNewAgent(m); err != nil {
			return err
		}
	}

	// After a failure the output may lag behind the instance, so a new agent may still have to join.
	if replaced || jobSucceeded {
		if err := t.model.forbidRejoinOfDeclared(m); err != nil {
			return err
		}
	}

	// Two machines may swap their instances, and the index lets no two have the same one at any moment.
	err := t.Exec(`UPDATE machines SET instance = '' WHERE instance = $3 AND instance <> '' AND owner = $2 AND model = $1`,
		t.modelUUID, m.Owner(), output.ID)
	if err != nil {
		return err
	}
	m.Instance.ID = output.ID
	m.Instance.Addresses = output.Addresses
	m.setInstanceStatus(instance.Running, "")
	return t.model.saveMachine(m)
}

// removeDeclaredExcept removes the stack's declarations, with their machines and those machines'
// containers, except for the ones with some keys.
func (t *stackTx) removeDeclaredExcept(remaining []string) error {
	return t.eachDeclaration(func(d declaration, m *machineRow) error {
		if slices.Contains(remaining, d.key) {
			return nil
		}

		// A saved plan may have the machine's user data, which is now void.
		t.revision++
		if m != nil {
			m.Life = machine.Dead
			if err := t.model.removeWithoutInstance(m, "it went with its resources in stack "+t.Name); err != nil {
				return err
			}
		}
		return t.Exec(`DELETE FROM declared WHERE stack = $1 AND key = $2`, t.id, d.key)
	})
}
