package state_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// importVersion makes a new version of the fixture's template.
func (f *stackFixture) importVersion(engine template.Engine) {
	f.t.Helper()
	importing := f.startImport(engine)
	f.report(importing, importReport(template.Module{}))
}

func TestALaterPushKeepsTheEngineAndItsVersion(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	none := template.Engine{}
	pinned := template.Engine{Name: template.Terraform, Version: "1.9.8"}
	tofu := template.Engine{Name: template.Tofu}

	// Each step pushes over the version that the step before it has made.
	steps := []struct {
		name   string
		pushed template.Engine
		want   template.Engine
	}{
		{name: "a push pins an engine", pushed: pinned, want: pinned},
		{name: "the next push keeps it", pushed: none, want: pinned},
		{name: "another engine drops the version", pushed: tofu, want: tofu},
		{name: "any engine clears the choice", pushed: template.Engine{Name: template.AnyEngine}, want: none},
		{name: "the choice stays cleared", pushed: none, want: none},
	}
	for _, step := range steps {
		f.importVersion(step.pushed)
		newest, _, err := f.st.Template(t.Context(), templateRef)
		require.NoError(t, err, step.name)
		assert.Equal(t, step.want, newest.Engine, step.name)
	}
}

func TestATemplateIsNeverBothRemovedAndTakenIntoUse(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	addStack := func(name string, ref template.Ref) error {
		return f.model.Stack(name).Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: ref}})
	}
	addCloud := func(name string, ref template.Ref) error {
		settings := model.Settings{stack.TemplateSetting: ref.String()}
		return f.st.AddCloud(t.Context(), "", inventory.Cloud{Name: name, Type: stack.CloudType, Settings: settings})
	}

	for round := range 20 {
		// Each round makes two versions, and races for the older of them.
		f.importVersion(template.Engine{})
		f.importVersion(template.Engine{})
		older := template.Ref{Name: templateRef.Name, Version: 2*round + 2}
		use := addStack
		if round%2 == 1 {
			use = addCloud
		}

		var useErr, removeErr error
		var race sync.WaitGroup
		race.Go(func() { useErr = use(fmt.Sprint("user", round), older) })
		race.Go(func() { removeErr = f.st.RemoveTemplate(t.Context(), older) })
		race.Wait()

		if useErr == nil {
			require.ErrorIs(t, removeErr, state.ErrConflict)
		} else {
			require.NoError(t, removeErr)
			require.ErrorIs(t, useErr, errors.NotFound)
		}
	}
}
