package wire

import (
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// EncodeEngine converts an engine.
func EncodeEngine(e template.Engine) *croftv1.Engine {
	return &croftv1.Engine{Name: string(e.Name), Version: e.Version}
}

// DecodeEngine converts an engine.
func DecodeEngine(e *croftv1.Engine) template.Engine {
	return template.Engine{Name: template.EngineName(e.GetName()), Version: e.GetVersion()}
}

func encodeOptions(o job.Options) *croftv1.PlanOptions {
	return &croftv1.PlanOptions{Destroy: o.Destroy, RefreshOnly: o.RefreshOnly, Targets: o.Targets, Replace: o.Replace}
}

// DecodeOptions converts the options of a plan.
func DecodeOptions(o *croftv1.PlanOptions) job.Options {
	return job.Options{Destroy: o.GetDestroy(), RefreshOnly: o.GetRefreshOnly(), Targets: o.GetTargets(), Replace: o.GetReplace()}
}

// EncodeChanges converts the summary of a plan.
func EncodeChanges(c job.Changes) *croftv1.Changes {
	return &croftv1.Changes{
		Add: int32(c.Add), Change: int32(c.Change), Destroy: int32(c.Destroy), Import: int32(c.Import), Outputs: int32(c.Outputs), Any: c.Any,
	}
}

// DecodeChanges converts the summary of a plan.
func DecodeChanges(c *croftv1.Changes) job.Changes {
	return job.Changes{
		Add: int(c.GetAdd()), Change: int(c.GetChange()), Destroy: int(c.GetDestroy()), Import: int(c.GetImport()), Outputs: int(c.GetOutputs()), Any: c.GetAny(),
	}
}

// EncodeJob converts what is recorded of a job.
func EncodeJob(j job.Job) *croftv1.Job {
	return &croftv1.Job{
		Id: j.ID.String(), Model: j.Model, Stack: j.Stack, Kind: string(j.Kind), Status: string(j.Status), Percent: int32(j.Percent), Error: j.Error,
		CreatedBy: j.CreatedBy, Changes: EncodeChanges(j.Changes), Template: j.Template.String(), Options: encodeOptions(j.Options),
		PlanJob: j.Plan.String(), ExecutorTags: j.Tags, Engine: EncodeEngine(j.Engine), Executor: string(j.Executor),
		Created: EncodeTime(j.Created), Started: EncodeTime(j.Started), Ended: EncodeTime(j.Ended),
	}
}

// EncodeLine converts a line of a log.
func EncodeLine(l job.Line) *croftv1.LogLine {
	return &croftv1.LogLine{Time: EncodeTime(l.Time), Level: string(l.Level), Source: string(l.Source), Text: l.Text}
}

func decodeLine(l *croftv1.LogLine) job.Line {
	return job.Line{Time: DecodeTime(l.GetTime()), Level: job.Level(l.GetLevel()), Source: job.Source(l.GetSource()), Text: l.GetText()}
}

// EncodeOffer converts what an executor says of itself.
func EncodeOffer(o job.Offer) *croftv1.Offer {
	return &croftv1.Offer{
		Place: o.Place, Run: o.Run, Host: o.Host, Version: o.Version, Kinds: text.Strings(o.Kinds), Engines: Each(o.Engines, EncodeEngine),
		Downloads: o.Downloads, Sandbox: o.Sandbox, Concurrency: int32(o.Concurrency), Draining: o.Draining, Jobs: Each(o.Jobs, job.ID.String),
		SandboxError: o.SandboxError, Workspaces: o.Workspaces,
	}
}

// DecodeOffer checks what an executor says of itself.
func DecodeOffer(o *croftv1.Offer) (job.Offer, error) {
	jobs, err := TryEach(o.GetJobs(), job.ParseID)
	if o.GetPlace() == "" || o.GetRun() == "" {
		err = errors.New("an offer needs a place and a run")
	}
	return job.Offer{
		Place: text.Line(o.GetPlace()), Run: text.Line(o.GetRun()), Host: text.Line(o.GetHost()), Version: text.Line(o.GetVersion()),
		Kinds: text.As[job.Kind](o.GetKinds()), Engines: Each(o.GetEngines(), DecodeEngine),
		Downloads: o.GetDownloads(), Sandbox: o.GetSandbox(), Concurrency: int(o.GetConcurrency()), Draining: o.GetDraining(), Jobs: jobs,
		SandboxError: text.Line(o.GetSandboxError()), Workspaces: o.GetWorkspaces(),
	}, err
}

// EncodeNotification converts what an executor is told.
func EncodeNotification(n job.Notification) *croftv1.ServeResponse {
	out := &croftv1.ServeResponse{}
	for id, stop := range n.Stops {
		if stop == job.Kill {
			out.Kill = append(out.Kill, id.String())
		} else {
			out.Interrupt = append(out.Interrupt, id.String())
		}
	}
	return out
}

// DecodeNotification converts what an executor is told.
func DecodeNotification(n *croftv1.ServeResponse) job.Notification {
	out := job.Notification{Stops: map[job.ID]job.Stop{}}
	for stop, ids := range map[job.Stop][]string{job.Interrupt: n.GetInterrupt(), job.Kill: n.GetKill()} {
		for _, id := range ids {
			parsed, _ := job.ParseID(id) // no job has the zero id
			out.Stops[parsed] = stop
		}
	}
	return out
}

// EncodeOrder converts an order, but for the secret of its pass.
func EncodeOrder(o *job.Order) *croftv1.Order {
	return &croftv1.Order{
		Job: o.Job.String(), Kind: string(o.Kind), Stack: o.Stack, Archive: o.Source.Archive, Workdir: o.Source.Workdir, Engine: EncodeEngine(o.Source.Engine),
		Options: encodeOptions(o.Options), Variables: o.Variables, State: o.State, Env: o.Env, Secrets: o.Secrets,
		Machines: o.Machines, Files: o.Files, Changes: EncodeChanges(o.Changes), Workspace: o.Workspace, CacheScope: o.CacheScope,
	}
}

// DecodeOrder converts an order that was claimed with a secret.
func DecodeOrder(o *croftv1.Order, secret string) (*job.Order, error) {
	id, err := job.ParseID(o.GetJob())
	return &job.Order{
		Pass: job.Pass{Job: id, Secret: secret}, Kind: job.Kind(o.GetKind()), Stack: o.GetStack(),
		Source:  template.Source{Archive: o.GetArchive(), Workdir: o.GetWorkdir(), Engine: DecodeEngine(o.GetEngine())},
		Options: DecodeOptions(o.GetOptions()), Variables: o.GetVariables(), State: o.GetState(), Env: o.GetEnv(), Secrets: o.GetSecrets(),
		Machines: o.GetMachines(), Files: o.GetFiles(), Changes: DecodeChanges(o.GetChanges()),
		Workspace: o.GetWorkspace(), CacheScope: o.GetCacheScope(),
	}, err
}

// EncodeJobReport converts what an executor tells about a job.
func EncodeJobReport(r job.Report) *croftv1.ReportRequest {
	out := &croftv1.ReportRequest{
		From: int32(r.From), Lines: Each(r.Lines, EncodeLine), Percent: int32(r.Percent), State: r.State,
		Journal: Each(r.Journal, func(e job.JournalEntry) *croftv1.JournalEntry {
			return &croftv1.JournalEntry{Address: e.Address, Id: e.ID, Gone: e.Gone}
		}),
	}
	if r.Result == nil {
		return out
	}
	out.Result = &croftv1.JobResult{Status: string(r.Result.Status), Error: r.Result.Error}
	if p := r.Result.Plan; p != nil {
		out.Result.Plan = &croftv1.SavedPlan{Engine: EncodeEngine(p.Engine), Changes: EncodeChanges(p.Changes), Diff: p.Diff, Json: p.JSON, Files: p.Files}
	}
	if m := r.Result.Module; m != nil {
		out.Result.Module = &croftv1.Module{
			Preset: m.Preset, Machines: m.Machines, Backend: m.Backend, TofuOnly: m.TofuOnly,
			RequiredVersion: string(m.RequiredVersion), UsesWorkspace: m.UsesWorkspace, LockEngine: string(m.LockEngine),
			SecretPresets: encodePresets(m.SecretPresets), SecretsKnown: m.SecretsKnown,
			Variables: Each(m.Parameters, func(p template.Parameter) *croftv1.Variable {
				return &croftv1.Variable{Name: p.Name, Type: p.Type, DefaultJson: string(p.Default), Sensitive: p.Sensitive, Description: p.Description}
			}),
		}
	}
	return out
}

// DecodeJobReport checks what an executor tells about a job.
func DecodeJobReport(r *croftv1.ReportRequest) (out job.Report, err error) {
	out = job.Report{
		From: int(r.GetFrom()), Lines: Each(r.GetLines(), decodeLine), Percent: int(r.GetPercent()), State: r.GetState(),
		Journal: Each(r.GetJournal(), func(e *croftv1.JournalEntry) job.JournalEntry {
			return job.JournalEntry{Resource: job.Resource{Address: e.GetAddress(), ID: e.GetId()}, Gone: e.GetGone()}
		}),
	}
	result := r.GetResult()
	if result == nil {
		return out, nil
	}
	out.Result = &job.Result{Status: job.Status(result.GetStatus()), Error: result.GetError()}
	if p := result.GetPlan(); p != nil {
		out.Result.Plan = &job.SavedPlan{
			Engine: DecodeEngine(p.GetEngine()), Changes: DecodeChanges(p.GetChanges()), Diff: p.GetDiff(), JSON: p.GetJson(), Files: p.GetFiles(),
		}
	}
	if m := result.GetModule(); m != nil {
		out.Result.Module = &template.Module{
			Preset: m.GetPreset(), Machines: m.GetMachines(), Backend: m.GetBackend(), TofuOnly: m.GetTofuOnly(),
			RequiredVersion: template.Constraint(m.GetRequiredVersion()), UsesWorkspace: m.GetUsesWorkspace(),
			LockEngine: template.EngineName(m.GetLockEngine()), SecretsKnown: m.GetSecretsKnown(),
		}
		if out.Result.Module.SecretPresets, err = decodePresets(m.GetSecretPresets()); err != nil {
			return out, err
		}
		out.Result.Module.Parameters, err = TryEach(m.GetVariables(), decodeVariable)
	}
	return out, err
}

func encodePresets(values template.Values) map[string]string {
	encoded := map[string]string{}
	for name, value := range values {
		encoded[name] = string(value)
	}
	return encoded
}

func decodePresets(encoded map[string]string) (template.Values, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	values := template.Values{}
	for name, value := range encoded {
		if !json.Valid([]byte(value)) {
			return nil, errors.Errorf("the preset value of variable %q is not JSON", name)
		}
		values[name] = json.RawMessage(value)
	}
	return values, nil
}

func decodeVariable(v *croftv1.Variable) (template.Parameter, error) {
	p := template.Parameter{Name: v.GetName(), Type: v.GetType(), Sensitive: v.GetSensitive(), Description: v.GetDescription()}
	if v.GetDefaultJson() == "" {
		return p, nil
	}
	err := json.Unmarshal([]byte(v.GetDefaultJson()), &p.Default)
	return p, errors.Annotatef(err, "bad default for variable %q", p.Name)
}
