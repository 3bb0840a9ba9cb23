package wire

import (
	"maps"
	"slices"

	"github.com/juju/errors"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// EncodeChange converts a change that a container provisioner can make.
func EncodeChange(change provision.Change) (*croftv1.Change, error) {
	out := &croftv1.Change{Machine: string(change.Target())}
	switch c := change.(type) {
	case provision.Begin:
		out.Kind = &croftv1.Change_Begin_{Begin: &croftv1.Change_Begin{Previous: string(c.Previous), Attempt: encodeAttempt(c.Attempt)}}
	case provision.Record:
		out.Kind = &croftv1.Change_Record{Record: &croftv1.Change_RecordInstance{
			Token: string(c.Token), Instance: encodeInstance(c.Instance), Replaces: string(c.Replaces), Listed: c.Listed,
		}}
	case provision.Progress:
		out.Kind = &croftv1.Change_Progress_{Progress: &croftv1.Change_Progress{Token: string(c.Token), Message: c.Message}}
	case provision.Fail:
		out.Kind = &croftv1.Change_Fail_{Fail: &croftv1.Change_Fail{
			Token: string(c.Token), Cause: c.Cause, Failed: int32(c.Failed), Void: c.Void, Final: c.Final,
		}}
	case provision.Observe:
		out.Kind = &croftv1.Change_Observe_{Observe: &croftv1.Change_Observe{Instance: encodeInstance(c.Instance), Absences: int32(c.Absences)}}
	case provision.Release:
		out.Kind = &croftv1.Change_Release_{Release: &croftv1.Change_Release{Reused: string(c.Reused)}}
	case provision.Destroyed:
		out.Kind = &croftv1.Change_Destroyed_{Destroyed: &croftv1.Change_Destroyed{Instance: string(c.Instance), Error: c.Error}}
	case provision.Sweep:
		unclaimed := make(map[string]string, len(c.Unclaimed))
		for _, s := range c.Unclaimed {
			unclaimed[string(s.Instance)] = string(s.Token)
		}
		out.Kind = &croftv1.Change_Sweep_{Sweep: &croftv1.Change_Sweep{
			Id: string(c.ID), Request: c.Request, Error: c.Error, Partial: c.Partial, Unclaimed: unclaimed,
			ReportOnly: c.ReportOnly, Vacant: c.Vacant, Covered: durationpb.New(c.Covered),
		}}
	default:
		return nil, errors.NotSupportedf("a %T from a host", change)
	}
	return out, nil
}

// DecodeChange converts a change that a container provisioner made.
func DecodeChange(change *croftv1.Change) (provision.Change, error) {
	id := machine.ID(change.GetMachine())
	switch kind := change.GetKind().(type) {
	case *croftv1.Change_Begin_:
		return provision.Begin{Machine: id, Previous: instance.Token(kind.Begin.GetPrevious()), Attempt: decodeAttempt(kind.Begin.GetAttempt())}, nil
	case *croftv1.Change_Record:
		c := kind.Record
		return provision.Record{
			Machine: id, Token: instance.Token(c.GetToken()), Instance: decodeInstance(c.GetInstance()),
			Replaces: instance.ID(c.GetReplaces()), Listed: c.GetListed(),
		}, nil
	case *croftv1.Change_Progress_:
		return provision.Progress{Machine: id, Token: instance.Token(kind.Progress.GetToken()), Message: kind.Progress.GetMessage()}, nil
	case *croftv1.Change_Fail_:
		c := kind.Fail
		return provision.Fail{
			Machine: id, Token: instance.Token(c.GetToken()), Cause: c.GetCause(), Failed: int(c.GetFailed()), Void: c.GetVoid(), Final: c.GetFinal(),
		}, nil
	case *croftv1.Change_Observe_:
		return provision.Observe{Machine: id, Instance: decodeInstance(kind.Observe.GetInstance()), Absences: int(kind.Observe.GetAbsences())}, nil
	case *croftv1.Change_Release_:
		return provision.Release{Machine: id, Reused: instance.ID(kind.Release.GetReused())}, nil
	case *croftv1.Change_Destroyed_:
		return provision.Destroyed{Machine: id, Instance: instance.ID(kind.Destroyed.GetInstance()), Error: kind.Destroyed.GetError()}, nil
	case *croftv1.Change_Sweep_:
		c := kind.Sweep
		return provision.Sweep{
			ID: instance.Token(c.GetId()), Request: c.GetRequest(), Error: c.GetError(), Partial: c.GetPartial(),
			ReportOnly: c.GetReportOnly(), Vacant: c.GetVacant(), Covered: c.GetCovered().AsDuration(),
			Unclaimed: Each(slices.Sorted(maps.Keys(c.GetUnclaimed())), func(id string) provision.ListedInstance {
				return provision.ListedInstance{Instance: instance.ID(id), Token: instance.Token(c.GetUnclaimed()[id])}
			}),
		}, nil
	}
	return nil, errors.NotValidf("change of an unknown kind")
}

// EncodeResult converts the answer to a change.
func EncodeResult(r provision.Result) *croftv1.Result {
	out := &croftv1.Result{Held: r.Held, Destroy: text.Strings(r.Destroy)}
	if r.Machine != nil {
		out.Machine = EncodeRecord(*r.Machine)
	}
	if p := r.Params; p != nil {
		out.Params = &croftv1.LaunchParams{
			Machine: string(p.Machine), Name: p.Name, Pool: p.Pool, Tags: p.Tags,
			Attempt:     encodeAttempt(inventory.Attempt{Token: p.Token, Zone: p.Zone, InstanceType: p.InstanceType}),
			Constraints: p.Constraints.String(), Base: p.Base, ImageStream: p.ImageStream, Settings: p.Settings,
			Model: string(p.Agent.Model), JoinSecret: p.Agent.JoinSecret,
			Addresses: p.Agent.Controller.Addresses, CaCert: p.Agent.Controller.CACert,
			Binaries: Each(p.Agent.Controller.Binaries, func(b launch.Binary) *croftv1.LaunchParams_Binary {
				return &croftv1.LaunchParams_Binary{Os: b.OS, Arch: b.Arch, Sha256: b.SHA256}
			}),
		}
	}
	return out
}

// DecodeResult converts the answer to a change.
func DecodeResult(r *croftv1.Result) provision.Result {
	out := provision.Result{Held: r.GetHeld(), Destroy: text.As[instance.ID](r.GetDestroy())}
	if r.GetMachine() != nil {
		out.Machine = new(DecodeRecord(r.GetMachine()))
	}
	p := r.GetParams()
	if p == nil {
		return out
	}
	spec := knownSpec(p)
	id, attempt := machine.ID(p.GetMachine()), decodeAttempt(p.GetAttempt())
	out.Params = &launch.Params{
		Machine: id, Name: p.GetName(), Pool: p.GetPool(), Tags: p.GetTags(),
		Token: attempt.Token, Zone: attempt.Zone, InstanceType: attempt.InstanceType,
		Constraints: spec.Constraints, Base: spec.Base, ImageStream: p.GetImageStream(), Settings: spec.Settings,
		Agent: launch.Agent{Model: model.UUID(p.GetModel()), Machine: id, JoinSecret: p.GetJoinSecret(), Controller: launch.Controller{
			Addresses: p.GetAddresses(), CACert: p.GetCaCert(),
			Binaries: Each(p.GetBinaries(), func(b *croftv1.LaunchParams_Binary) launch.Binary {
				return launch.Binary{Platform: launch.Platform{OS: b.GetOs(), Arch: b.GetArch()}, SHA256: b.GetSha256()}
			}),
		}},
	}
	return out
}
