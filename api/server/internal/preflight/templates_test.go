package preflight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
)

// importTemplate adds the next version of a template, as a push and its executor would.
func (f *fixture) importTemplate(name, jobSecret string) {
	ctx := f.t.Context()
	push := state.Push{Name: name, Source: template.Source{Archive: []byte(jobSecret), Workdir: "."}}
	_, err := f.State.PushTemplate(ctx, "", push)
	require.NoError(f.t, err)
	order, err := f.State.ClaimJob(ctx, job.Executor{Offer: job.Offer{Kinds: job.Kinds()}}, jobSecret)
	require.NoError(f.t, err)
	result := &job.Result{Status: job.Succeeded, Module: &template.Module{SecretsKnown: true}}
	_, err = f.State.Delivery(order.Pass).Report(ctx, job.Report{Result: result})
	require.NoError(f.t, err)
}

func TestACloudUsesOnlyTheVersionOfATemplateThatItWouldStartNext(t *testing.T) {
	f := newFixture(t)
	f.provider.description.Settings = []environs.Setting{{Name: "template", Refers: environs.Template}, {Name: "note"}}
	f.importTemplate("vm", "the-secret-of-the-first-import")
	f.importTemplate("vm", "the-secret-of-the-second-import")
	f.importTemplate("net", "the-secret-of-the-third-import")
	cloud := inventory.Cloud{Name: "far", Type: simcloud.Type, Settings: model.Settings{"template": "vm", "note": "net"}}
	require.NoError(t, f.State.AddCloud(t.Context(), "", cloud))

	for ref, want := range map[template.Ref]string{
		{Name: "vm"}:             "far",
		{Name: "vm", Version: 2}: "far",
		{Name: "vm", Version: 1}: "",
		{Name: "net"}:            "",
	} {
		using, err := f.checker.CloudUsingTemplate(t.Context(), ref)
		require.NoError(t, err)
		assert.Equal(t, want, using, ref)
	}
}
