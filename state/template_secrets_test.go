package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

func TestEachStoredTemplateIsCheckedOnceForVariablesThatAreSecret(t *testing.T) {
	f := newStackFixture(t, template.Module{Parameters: []template.Parameter{
		{Name: "missed"},
		{Name: "open"},
		{Name: "secret", Sensitive: true},
	}})
	inspections := 0
	inspect := func(template.Source) (template.Module, error) {
		inspections++
		return template.Module{Parameters: []template.Parameter{{Name: "missed", Sensitive: true}}}, nil
	}

	require.NoError(t, f.st.CompleteTemplates(t.Context(), inspect))
	require.NoError(t, f.st.CompleteTemplates(t.Context(), inspect))

	assert.Equal(t, 1, inspections)
	stored, _, err := f.st.Template(t.Context(), templateRef)
	require.NoError(t, err)
	assert.Equal(t, []template.Parameter{
		{Name: "missed", Sensitive: true},
		{Name: "open"},
		{Name: "secret", Sensitive: true},
	}, stored.Parameters)
}

func TestAnImportIsInspectedAgainOnlyIfItsExecutorMayHaveMissedSecrets(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	importing := f.startImport(template.Engine{})
	delivery := f.st.Delivery(importing.Pass)
	incomplete := template.Module{Parameters: []template.Parameter{{Name: "missed"}}}
	complete := template.Module{
		Parameters:    []template.Parameter{{Name: "missed", Sensitive: true}},
		SecretPresets: template.Values{"missed": []byte(`"hunter2"`)},
		SecretsKnown:  true,
	}
	inspections := 0
	inspect := func(source template.Source) (template.Module, error) {
		inspections++
		assert.Equal(t, templateSource(), source)
		return complete, nil
	}

	module, err := delivery.CompleteModule(t.Context(), incomplete, inspect)
	require.NoError(t, err)
	assert.Equal(t, complete, module)
	assert.Equal(t, 1, inspections)

	module, err = delivery.CompleteModule(t.Context(), complete, inspect)
	require.NoError(t, err)
	assert.Equal(t, complete, module)
	assert.Equal(t, 1, inspections, "a complete module is not inspected")
}
