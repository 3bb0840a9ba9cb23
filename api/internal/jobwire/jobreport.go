package jobwire

import (
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// EncodeJobReport converts what an executor tells the controller about a job.
func EncodeJobReport(report job.Report) *croftv1.ReportRequest {
	request := &croftv1.ReportRequest{
		From:    int32(report.From),
		Lines:   wire.Each(report.Lines, EncodeJobLogLine),
		Percent: int32(report.Percent),
		State:   report.State,
		Journal: wire.Each(report.Journal, encodeJournalEntry),
	}
	if report.Result != nil {
		request.Result = encodeJobResult(report.Result)
	}
	return request
}

// DecodeJobReport is the reverse of EncodeJobReport. It refuses a variable's value that is not JSON.
func DecodeJobReport(request *croftv1.ReportRequest) (job.Report, error) {
	report := job.Report{
		From:    int(request.GetFrom()),
		Lines:   wire.Each(request.GetLines(), decodeJobLogLine),
		Percent: int(request.GetPercent()),
		State:   request.GetState(),
		Journal: wire.Each(request.GetJournal(), decodeJournalEntry),
	}
	// Only a job's last report has a result.
	if request.GetResult() == nil {
		return report, nil
	}
	result, err := decodeJobResult(request.GetResult())
	if err != nil {
		return job.Report{}, err
	}
	report.Result = result
	return report, nil
}

func encodeJournalEntry(entry job.JournalEntry) *croftv1.JournalEntry {
	return &croftv1.JournalEntry{Address: entry.Address, Id: entry.ID, Gone: entry.Gone}
}

func decodeJournalEntry(message *croftv1.JournalEntry) job.JournalEntry {
	return job.JournalEntry{
		Resource: job.Resource{Address: message.GetAddress(), ID: message.GetId()},
		Gone:     message.GetGone(),
	}
}

func encodeJobResult(result *job.Result) *croftv1.JobResult {
	message := &croftv1.JobResult{Status: string(result.Status), Error: result.Error}
	if plan := result.Plan; plan != nil {
		message.Plan = &croftv1.SavedPlan{
			Engine:  encodeEngine(plan.Engine),
			Changes: encodePlanChanges(plan.Changes),
			Diff:    plan.Diff,
			Text:    plan.Text,
			Json:    plan.JSON,
			Files:   plan.Files,
		}
	}
	if result.Module != nil {
		message.Module = encodeModule(result.Module)
	}
	return message
}

func decodeJobResult(message *croftv1.JobResult) (*job.Result, error) {
	result := &job.Result{Status: job.Status(message.GetStatus()), Error: message.GetError()}
	if plan := message.GetPlan(); plan != nil {
		result.Plan = &job.SavedPlan{
			Engine:  DecodeEngine(plan.GetEngine()),
			Changes: decodePlanChanges(plan.GetChanges()),
			Diff:    plan.GetDiff(),
			Text:    plan.GetText(),
			JSON:    plan.GetJson(),
			Files:   plan.GetFiles(),
		}
	}
	if message.GetModule() != nil {
		module, err := decodeModule(message.GetModule())
		if err != nil {
			return nil, err
		}
		result.Module = module
	}
	return result, nil
}

// encodeModule converts what an import has found in a template, with its secret values.
func encodeModule(module *template.Module) *croftv1.Module {
	return &croftv1.Module{
		Variables:       wire.Each(module.Parameters, encodeVariable),
		Preset:          module.Preset,
		Machines:        module.Machines,
		Backend:         module.Backend,
		TofuOnly:        module.TofuOnly,
		RequiredVersion: string(module.RequiredVersion),
		UsesWorkspace:   module.UsesWorkspace,
		LockEngine:      string(module.LockEngine),
		SecretPresets:   EncodeValues(module.SecretPresets),
		SecretsKnown:    module.SecretsKnown,
	}
}

func decodeModule(message *croftv1.Module) (*template.Module, error) {
	secretPresets, err := decodeSecretPresets(message.GetSecretPresets())
	if err != nil {
		return nil, err
	}
	parameters, err := wire.TryEach(message.GetVariables(), decodeVariable)
	if err != nil {
		return nil, err
	}
	return &template.Module{
		Parameters:      parameters,
		Preset:          message.GetPreset(),
		Machines:        message.GetMachines(),
		Backend:         message.GetBackend(),
		TofuOnly:        message.GetTofuOnly(),
		RequiredVersion: template.Constraint(message.GetRequiredVersion()),
		UsesWorkspace:   message.GetUsesWorkspace(),
		LockEngine:      template.EngineName(message.GetLockEngine()),
		SecretPresets:   secretPresets,
		SecretsKnown:    message.GetSecretsKnown(),
	}, nil
}

func decodeSecretPresets(encoded map[string]string) (template.Values, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	return DecodeValues(encoded)
}

func encodeVariable(parameter template.Parameter) *croftv1.Variable {
	return &croftv1.Variable{
		Name:        parameter.Name,
		Type:        parameter.Type,
		DefaultJson: string(parameter.Default),
		Sensitive:   parameter.Sensitive,
		Description: parameter.Description,
	}
}

func decodeVariable(message *croftv1.Variable) (template.Parameter, error) {
	parameter := template.Parameter{
		Name:        message.GetName(),
		Type:        message.GetType(),
		Sensitive:   message.GetSensitive(),
		Description: message.GetDescription(),
	}
	// A variable without a default is required.
	if message.GetDefaultJson() == "" {
		return parameter, nil
	}
	if err := json.Unmarshal([]byte(message.GetDefaultJson()), &parameter.Default); err != nil {
		return template.Parameter{}, errors.Annotatef(err, "bad default for variable %q", parameter.Name)
	}
	return parameter, nil
}
