package state

import (
	"encoding/json"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// This file gathers the facts by which auto-apply decides, and tells users what a stack waits for.

// digestOf stands for a definition with its inputs.
func (t *stackTx) digestOf(settings stack.Settings) (string, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return "", errors.Trace(err)
	}
	return t.st.keys.digest(string(encoded)), nil
}

// nextAutoStep says what auto-apply is to do with the stack, or what it waits for.
func (t *stackTx) nextAutoStep(now definitionStatus) (stack.AutoStep, string, error) {
	if !t.Policy.AutoApply || !now.outdated {
		return stack.AutoWait, "", nil
	}
	described := t.Stack
	described.Outdated = true

	var err error
	described.Unrecorded, err = t.unrecordedResources()
	if err != nil {
		return stack.AutoWait, "", err
	}
	facts, err := t.autoFacts(now)
	if err != nil {
		return stack.AutoWait, "", err
	}
	step, message := described.NextAutoStep(facts)
	return step, message, nil
}

func (t *stackTx) autoFacts(now definitionStatus) (stack.AutoFacts, error) {
	var facts stack.AutoFacts
	var err error
	facts.Obstacle, err = t.autoObstacle(now)
	if err != nil || facts.Obstacle != "" {
		return facts, err
	}

	digest, err := t.digestOf(now.present)
	if err != nil {
		return facts, err
	}
	facts.Tried = digest == t.autoTried
	if !facts.Tried || t.autoPlan == 0 {
		return facts, nil
	}

	plan, err := t.requireJob(t.autoPlan)
	if err != nil {
		return facts, err
	}
	if err := t.completeReview(plan); err != nil {
		return facts, err
	}
	facts.Plan = &plan.Job
	facts.Lost, err = store.Value[int](t, `SELECT COUNT(*) FROM jobs WHERE stack = $1 AND purpose = $2 AND status = $3 AND id > $4`,
		t.id, job.AutoApply, job.Lost, t.LastApplied)
	if err != nil {
		return facts, err
	}

	applies, err := t.jobsWhere(`stack = $1 AND plan = $2 ORDER BY id DESC LIMIT 1`, t.id, plan.ID)
	if len(applies) > 0 {
		facts.Apply = &applies[0].Job
	}
	return facts, err
}

func (t *stackTx) autoObstacle(now definitionStatus) (string, error) {
	switch {
	case t.model.Restored:
		return "the model was restored, and has not been resumed", nil
	case t.Policy.Execution == stack.Local:
		return "its runs are local, so the code that Croft has may be out of date", nil
	case t.model.Paused:
		return "the model is paused", nil
	case now.inputTrouble != "":
		return now.inputTrouble, nil
	default:
		return t.unsettledInput()
	}
}

// message says what the stack waits for, or why its drift is not known.
func (t *stackTx) message(now definitionStatus) (string, error) {
	if t.Lock.Held() {
		return t.Lock.String(), nil
	}
	if now.inputTrouble != "" {
		return now.inputTrouble, nil
	}
	_, message, err := t.nextAutoStep(now)
	if err != nil || message != "" || t.Policy.CheckEvery == 0 {
		return message, err
	}

	if t.Policy.Execution == stack.Local {
		return "it is not checked for drift while its runs are local", nil
	}
	if t.LastApplied == 0 && t.State.Number != 0 && t.Job == 0 && t.Status != stack.Destroyed {
		return "it is not checked for drift until all of it has been applied", nil
	}
	checks, err := t.jobsWhere(`stack = $1 AND purpose = $2 AND id > $3 AND ended <> 0 AND status <> $4 ORDER BY id DESC LIMIT 1`,
		t.id, job.Check, t.LastApplied, job.Canceled)
	if err != nil || len(checks) == 0 || checks[0].Status == job.Succeeded {
		return "", err
	}
	return fmt.Sprintf("its last check, job %s, failed: %s", checks[0].ID, checks[0].Error), nil
}
