package wire_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestWhatAnExecutorAndItsControllerExchangeSurvivesTheWire(t *testing.T) {
	offer := filled[job.Offer](t)
	decodedOffer, err := jobwire.DecodeOffer(overTheWire(t, jobwire.EncodeOffer(offer)))
	require.NoError(t, err)
	assert.Equal(t, offer, decodedOffer)

	order := filled[*job.Order](t)
	decodedOrder, err := jobwire.DecodeOrder(overTheWire(t, jobwire.EncodeOrder(order)), order.Secret)
	require.NoError(t, err)
	assert.Equal(t, order, decodedOrder)

	report := filled[job.Report](t)
	report.Result.Module.Absent = false // Only the controller makes such a module.
	decodedReport, err := jobwire.DecodeJobReport(overTheWire(t, jobwire.EncodeJobReport(report)))
	require.NoError(t, err)
	assert.Equal(t, report, decodedReport)

	intent := filled[job.ApplyIntent](t)
	assert.Equal(t, intent, jobwire.DecodeApplyIntent(overTheWire(t, jobwire.EncodeApplyIntent(intent))))

	notification := job.Notification{Stops: map[job.ID]job.Stop{1: job.Interrupt, 2: job.Kill}}
	assert.Equal(t, notification, jobwire.DecodeNotification(overTheWire(t, jobwire.EncodeNotification(notification))))
}

func TestAMalformedOfferIsRefused(t *testing.T) {
	for _, offer := range []*croftv1.Offer{
		nil,
		{Place: "place"},
		{Run: "run"},
		{Place: "place", Run: "run", Jobs: []string{"first"}},
	} {
		_, err := jobwire.DecodeOffer(offer)
		assert.Error(t, err, offer)
	}
}

func TestAValueThatIsNotJSONIsRefusedWithoutBeingQuoted(t *testing.T) {
	reportOf := func(module *croftv1.Module) error {
		_, err := jobwire.DecodeJobReport(&croftv1.ReportRequest{Result: &croftv1.JobResult{Module: module}})
		return err
	}
	err := reportOf(&croftv1.Module{SecretPresets: map[string]string{"key": "hunter2"}})
	assert.EqualError(t, err, `the value of variable "key" is not JSON`)

	err = reportOf(&croftv1.Module{Variables: []*croftv1.Variable{{Name: "key", DefaultJson: "hunter2"}}})
	assert.ErrorContains(t, err, `bad default for variable "key"`)
	assert.NotContains(t, err.Error(), "hunter2")

	_, err = jobwire.DecodeStackEdit(&croftv1.StackEdit{JsonVariables: map[string]string{"key": "hunter2"}})
	assert.EqualError(t, err, `the value of variable "key" is not JSON`)
}

func TestUsersSeeNoSensitiveDefault(t *testing.T) {
	var withDefaults template.Template
	withDefaults.Parameters = []template.Parameter{
		{Name: "plain", Default: json.RawMessage(`"shown"`)},
		{Name: "marked", Default: json.RawMessage(`"hunter2"`), Sensitive: true},
		{Name: "url", Default: json.RawMessage(`"postgres://user:hunter2@db/name"`)},
		{Name: "required", Type: "number"},
	}
	want := []*croftv1.Parameter{
		{Name: "plain", Type: "any", DefaultJson: `"shown"`},
		{Name: "marked", Type: "any", Sensitive: true},
		{Name: "url", Type: "any", Sensitive: true},
		{Name: "required", Type: "number", Required: true},
	}
	assert.Equal(t, want, jobwire.EncodeTemplate(withDefaults).GetParameters())
}

func TestUsersSeeNoSensitiveValueOfAStack(t *testing.T) {
	var detail stack.Detail
	detail.Version.Parameters = []template.Parameter{{Name: "plain"}, {Name: "key", Sensitive: true}, {Name: "unset"}}
	detail.Variables = template.Values{"plain": json.RawMessage(`1`), "key": json.RawMessage(`"hunter2"`)}
	detail.Env = map[string]string{"TOKEN": "hunter2", "REGION": "north"}

	encoded := jobwire.EncodeStackDetail(detail)
	want := []*croftv1.NamedValue{{Name: "plain", Json: "1"}, {Name: "key", Sensitive: true}}
	assert.Equal(t, want, encoded.GetVariables())
	assert.Equal(t, []string{"REGION", "TOKEN"}, encoded.GetStack().GetEnv())
	assert.NotContains(t, encoded.String(), "hunter2")
}

func TestUsersGetValuesWithoutTheEnginesEscapesAndWithAllTheirDigits(t *testing.T) {
	value := json.RawMessage(`{"url": "/?a\u0026b=\u003cc\u003e", "text": "\\u0026\u001b", "id": 12345678901234567890123}`)
	const want = `{"url":"/?a&b=<c>","text":"\\u0026\u001b","id":12345678901234567890123}`

	var detail stack.Detail
	detail.Version.Parameters = []template.Parameter{{Name: "v", Default: value}}
	detail.Variables = template.Values{"v": value}
	encoded := jobwire.EncodeStackDetail(detail)
	assert.Equal(t, want, encoded.GetVariables()[0].GetJson())
	assert.Equal(t, want, encoded.GetVersion().GetParameters()[0].GetDefaultJson())

	outputs := jobwire.EncodeOutputs(map[string]stack.Output{"a": {Value: value}, "hidden": {Sensitive: true}})
	assert.Equal(t, want, outputs[0].GetJson())
	assert.Empty(t, outputs[1].GetJson())
}
