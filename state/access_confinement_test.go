package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAnOperatorsCodeNeverReachesABuiltInExecutorThatComesLater(t *testing.T) {
	// Job 1 is the import of the fixture's template.
	const (
		operatorsImport job.ID = 2
		operatorsPlan   job.ID = 3
		adminsPlan      job.ID = 4
	)
	f := newStackFixture(t, template.Module{})
	operator := asOperator(t)
	_, err := f.st.PushTemplate(operator, "", state.Push{Name: "own", Source: templateSource()})
	require.NoError(t, err)
	preload := stack.Settings{Env: map[string]string{"LD_PRELOAD": "x"}}
	require.NoError(t, f.stack.Set(operator, stack.Edit{Set: preload}))
	f.queue(job.Plan)

	f.executor.Name = job.BuiltIn
	require.Nil(t, f.claim())

	// An admin's edit approves the settings, but only for the jobs that are queued afterwards.
	require.NoError(t, f.stack.Set(t.Context(), stack.Edit{}))
	f.queue(job.Plan)
	assert.Equal(t, adminsPlan, f.claim().Job)

	f.executor.Name = "lab"
	assert.Equal(t, operatorsImport, f.claim().Job)
	assert.Equal(t, operatorsPlan, f.claim().Job)
}

func TestAnOperatorsPushMakesNoVersionOnceACloudUsesTheTemplate(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	_, err := f.st.PushTemplate(asOperator(t), "", state.Push{Name: templateRef.Name, Source: templateSource()})
	require.NoError(t, err)
	cloud := inventory.Cloud{
		Name:     "box",
		Type:     stack.CloudType,
		Settings: model.Settings{stack.TemplateSetting: templateRef.Name},
	}
	require.NoError(t, f.st.AddCloud(t.Context(), "", cloud))
	importing := f.claim()

	_, err = f.st.Delivery(importing.Pass).Report(t.Context(), importReport(template.Module{}))

	assert.ErrorIs(t, err, state.ErrConflict)
}

func TestAJobWithAnOperatorsCodeHasAProviderCacheOfItsModel(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	adminsPlan := f.queueAndClaim(job.Plan)
	assert.Empty(t, adminsPlan.CacheScope)

	proxy := stack.Settings{Env: map[string]string{"HTTPS_PROXY": "x"}}
	require.NoError(t, f.stack.Set(asOperator(t), stack.Edit{Set: proxy}))
	operatorsPlan := f.queueAndClaim(job.Plan)
	assert.Equal(t, string(modelInfo(t, f.model).UUID), operatorsPlan.CacheScope)
}
