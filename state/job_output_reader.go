package state

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// A job's terraform_remote_state reads the outputs of other stacks with a token of the job's own. Sensitive
// outputs are copied when the job is claimed, so the job gets no secret that it was not told to mask.

// StateTokenPrefix begins the token with which a job reads outputs.
const StateTokenPrefix = "croftjob_"

// sharedOutputs has all the outputs of each stack that shares its sensitive ones with a job's stack, by its id.
type sharedOutputs map[string]map[string]stack.Output

// stateTokenOf returns the token of a job that is claimed with a secret. The token is derived, and not stored.
func (t *tx) stateTokenOf(id job.ID, passHash string) string {
	return StateTokenPrefix + id.String() + "_" + t.st.keys.digest("the state token of job "+id.String()+" "+passHash)
}

// copySharedOutputs gives a job the outputs that are shared with its stack, and has the stack mask their secrets from now on.
func (t *stackTx) copySharedOutputs(j *jobRow) error {
	// The second condition is that of a partial index, so that a claim reads only the stacks that share.
	sharing, err := t.stacksWhere(`model = $1 AND readers <> '' AND ',' || readers || ',' LIKE $2`, t.modelUUID, "%,"+t.Name+",%")
	if err != nil {
		return err
	}

	shared := sharedOutputs{}
	var secrets []string
	for _, row := range sharing {
		// LIKE takes an underscore for any character, and in SQLite it ignores case.
		if !slices.Contains(row.Policy.ShareSensitiveWith.Names(), t.Name) {
			continue
		}
		outputs, err := t.model.forStack(row).publishedOutputs()
		if err != nil {
			return err
		}
		shared[row.id] = outputs
		secrets = append(secrets, stack.SecretsOf(outputs)...)
	}
	if len(shared) == 0 {
		return nil
	}

	if err := t.addToSecretHistory(secrets, nil); err != nil {
		return err
	}
	return t.saveJSONPayload(j.ID, sharedOutputsPayload, shared)
}

// OutputReader is the backend of whoever holds a running job's state token.
type OutputReader struct {
	// Model is the only model whose stacks the job may read.
	Model string

	st  *State
	job job.ID
}

// CheckStateToken returns an Unauthorized error unless the token is that of a job which is running.
func (st *State) CheckStateToken(ctx context.Context, token string) (*OutputReader, error) {
	typedID, _, _ := strings.Cut(strings.TrimPrefix(token, StateTokenPrefix), "_")
	id, _ := job.ParseID(typedID) // A malformed id gives zero, which no job has.

	return withResult(ctx, st.read, func(t *tx) (*OutputReader, error) {
		j, err := t.findJob(id)
		if err != nil {
			return nil, err
		}
		if j == nil || j.Status != job.Running || !j.Held || !sameSecret(token, t.stateTokenOf(id, j.passHash)) {
			return nil, refuse(errors.Unauthorized, "this is not the token of a job that is running")
		}
		return &OutputReader{Model: j.Model, st: st, job: id}, nil
	})
}

// Outputs returns those outputs of a stack that the job may read.
func (r *OutputReader) Outputs(ctx context.Context, source *Stack) (map[string]stack.Output, error) {
	return withResult(ctx, source.read, func(t *stackTx) (map[string]stack.Output, error) {
		var shared sharedOutputs
		if err := t.readJSONPayload(r.job, sharedOutputsPayload, &shared); err != nil {
			return nil, err
		}
		if outputs, isShared := shared[t.id]; isShared {
			return outputs, nil
		}

		outputs, err := t.publishedOutputs()
		return stack.WithoutSensitive(outputs), err
	})
}
