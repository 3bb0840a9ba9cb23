package state_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAJobMasksWhatItsStackHasHadButNoPlainValue(t *testing.T) {
	d, ctx := newDesk(t, template.Module{Parameters: []template.Parameter{{Name: "password", Sensitive: true}}}), t.Context()
	setKey := func(value string, plain ...string) {
		secrets := model.Secrets{"KEY": value, "STAGE": "staging", "AWS_REGION": "us-east-1"}
		require.NoError(t, d.st.SetCredential(ctx, "lab", state.CredentialChange{Secrets: secrets, Grants: []string{"default"}, Plain: plain}))
	}
	setKey("before its time")
	setKey("first key")
	withCredential := stack.Settings{Credentials: []string{"lab"}}
	require.NoError(t, d.stack.Set(ctx, stack.Edit{Set: withCredential, Typed: map[string]string{"password": "first password"}}))
	setKey("second key", "STAGE")
	require.NoError(t, d.stack.Set(ctx, stack.Edit{Typed: map[string]string{"password": "second password"}}))

	_, err := d.stack.Queue(ctx, "", state.NewJob{Kind: job.Plan, Edit: stack.Edit{Typed: map[string]string{"password": "third password"}}})
	require.NoError(t, err)
	equal(t, d.claim().Secrets, []string{"first key", "first password", "second key", "second password", "third password"})
}

func TestEachStoredTemplateIsCheckedOnceForVariablesThatAreSecret(t *testing.T) {
	d := newDesk(t, template.Module{Parameters: []template.Parameter{{Name: "once"}, {Name: "open"}, {Name: "secret", Sensitive: true}}})
	inspections := 0
	for range 2 {
		require.NoError(t, d.st.CompleteTemplates(t.Context(), func(template.Source) (template.Module, error) {
			inspections++
			return template.Module{Parameters: []template.Parameter{{Name: "once", Sensitive: true}}}, nil
		}))
	}
	found, _, err := d.st.Template(t.Context(), template.Ref{Name: "t"})
	require.NoError(t, err)
	equal(t, found.Parameters, []template.Parameter{{Name: "once", Sensitive: true}, {Name: "open"}, {Name: "secret", Sensitive: true}})
	equal(t, inspections, 1)
}

func TestAnImportIsInspectedAgainOnlyIfItsExecutorMayHaveMissedSecrets(t *testing.T) {
	d := newDesk(t, template.Module{})
	delivery := d.st.Delivery(d.push(template.Engine{}).Pass)
	current := template.Module{
		Parameters:    []template.Parameter{{Name: "once", Sensitive: true}},
		SecretPresets: template.Values{"once": []byte(`"fleeting"`)},
		SecretsKnown:  true,
	}
	inspections := 0
	inspect := func(source template.Source) (template.Module, error) {
		inspections++
		equal(t, source, template.Source{Archive: []byte{0}, Workdir: "."})
		return current, nil
	}
	for _, reported := range []template.Module{{Parameters: []template.Parameter{{Name: "once"}}}, current} {
		completed, err := delivery.CompleteModule(t.Context(), reported, inspect)
		require.NoError(t, err)
		equal(t, completed, current)
	}
	equal(t, inspections, 1)
}

func TestRefusalsAreInOrderAmongTheOtherLinesOfTheAuditLog(t *testing.T) {
	st, _ := open(t, newConfig(t))
	token := access.Token{Name: "ada"}
	var want []string
	for i, refused := range []bool{true, false, true, true, false, true} {
		deed := access.AuditEntry{Action: strconv.Itoa(i)}
		if refused {
			require.NoError(t, st.LogRefusal(t.Context(), token, deed))
		} else {
			require.NoError(t, st.AuditRead(state.WithActor(t.Context(), &state.Actor{Token: token, Entry: deed})))
		}
		want = append(want, deed.Action)
	}
	for _, limit := range []int{6, 3} {
		deeds, err := st.Audit(t.Context(), state.AuditFilter{Token: "ada", Limit: limit})
		require.NoError(t, err)
		var got []string
		for _, deed := range deeds {
			got = append(got, deed.Action)
		}
		equal(t, got, slices.Clone(want[len(want)-limit:]))
	}
}
