package wire

import (
	"maps"
	"slices"

	"github.com/juju/errors"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// EncodeChange converts a change that a container provisioner proposes. It refuses the kinds of
// change that only the controller's own workers make. Package provision explains each field.
func EncodeChange(change provision.Change) (*croftv1.Change, error) {
	message := &croftv1.Change{Machine: string(change.Target())}
	switch change := change.(type) {
	case provision.Begin:
		message.Kind = &croftv1.Change_Begin_{Begin: &croftv1.Change_Begin{
			Previous: string(change.Previous),
			Attempt:  encodeAttempt(change.Attempt),
		}}
	case provision.Record:
		message.Kind = &croftv1.Change_Record{Record: &croftv1.Change_RecordInstance{
			Token:    string(change.Token),
			Instance: encodeCloudInstance(change.Instance),
			Replaces: string(change.Replaces),
			Listed:   change.Listed,
		}}
	case provision.Progress:
		message.Kind = &croftv1.Change_Progress_{Progress: &croftv1.Change_Progress{
			Token:   string(change.Token),
			Message: change.Message,
		}}
	case provision.Console:
		message.Kind = &croftv1.Change_Console_{Console: &croftv1.Change_Console{
			Token: string(change.Token),
			Lines: Each(change.Lines, EncodeNumberedLogLine),
		}}
	case provision.Fail:
		message.Kind = &croftv1.Change_Fail_{Fail: &croftv1.Change_Fail{
			Token:  string(change.Token),
			Cause:  change.Cause,
			Failed: int32(change.FailureCount),
			Void:   change.Void,
			Final:  change.Final,
		}}
	case provision.Observe:
		message.Kind = &croftv1.Change_Observe_{Observe: &croftv1.Change_Observe{
			Instance: encodeCloudInstance(change.Instance),
			Absences: int32(change.Absences),
		}}
	case provision.Halted:
		message.Kind = &croftv1.Change_Halted_{Halted: &croftv1.Change_Halted{
			Instance: string(change.Instance),
			Error:    change.Error,
			Final:    change.Final,
		}}
	case provision.Release:
		message.Kind = &croftv1.Change_Release_{Release: &croftv1.Change_Release{
			Reused: string(change.ReusedID),
		}}
	case provision.Destroyed:
		message.Kind = &croftv1.Change_Destroyed_{Destroyed: &croftv1.Change_Destroyed{
			Instance: string(change.Instance),
			Error:    change.Error,
		}}
	case provision.Sweep:
		message.Kind = &croftv1.Change_Sweep_{Sweep: encodeSweep(change)}
	default:
		return nil, errors.NotSupportedf("a %T from a host", change)
	}
	return message, nil
}

// DecodeChange is the reverse of EncodeChange.
func DecodeChange(message *croftv1.Change) (provision.Change, error) {
	id := machine.ID(message.GetMachine())
	switch kind := message.GetKind().(type) {
	case *croftv1.Change_Begin_:
		return provision.Begin{
			Machine:  id,
			Previous: instance.Token(kind.Begin.GetPrevious()),
			Attempt:  decodeAttempt(kind.Begin.GetAttempt()),
		}, nil
	case *croftv1.Change_Record:
		return provision.Record{
			Machine:  id,
			Token:    instance.Token(kind.Record.GetToken()),
			Instance: decodeCloudInstance(kind.Record.GetInstance()),
			Replaces: instance.ID(kind.Record.GetReplaces()),
			Listed:   kind.Record.GetListed(),
		}, nil
	case *croftv1.Change_Progress_:
		return provision.Progress{
			Machine: id,
			Token:   instance.Token(kind.Progress.GetToken()),
			Message: kind.Progress.GetMessage(),
		}, nil
	case *croftv1.Change_Console_:
		return provision.Console{
			Machine: id,
			Token:   instance.Token(kind.Console.GetToken()),
			Lines:   Each(kind.Console.GetLines(), DecodeNumberedLogLine),
		}, nil
	case *croftv1.Change_Fail_:
		return provision.Fail{
			Machine:      id,
			Token:        instance.Token(kind.Fail.GetToken()),
			Cause:        kind.Fail.GetCause(),
			FailureCount: int(kind.Fail.GetFailed()),
			Void:         kind.Fail.GetVoid(),
			Final:        kind.Fail.GetFinal(),
		}, nil
	case *croftv1.Change_Observe_:
		return provision.Observe{
			Machine:  id,
			Instance: decodeCloudInstance(kind.Observe.GetInstance()),
			Absences: int(kind.Observe.GetAbsences()),
		}, nil
	case *croftv1.Change_Halted_:
		return provision.Halted{
			Machine:  id,
			Instance: instance.ID(kind.Halted.GetInstance()),
			Error:    kind.Halted.GetError(),
			Final:    kind.Halted.GetFinal(),
		}, nil
	case *croftv1.Change_Release_:
		return provision.Release{Machine: id, ReusedID: instance.ID(kind.Release.GetReused())}, nil
	case *croftv1.Change_Destroyed_:
		return provision.Destroyed{
			Machine:  id,
			Instance: instance.ID(kind.Destroyed.GetInstance()),
			Error:    kind.Destroyed.GetError(),
		}, nil
	case *croftv1.Change_Sweep_:
		return decodeSweep(kind.Sweep), nil
	}
	return nil, errors.NotValidf("change of an unknown kind")
}

func encodeSweep(sweep provision.Sweep) *croftv1.Change_Sweep {
	tokensByInstance := make(map[string]string, len(sweep.Unclaimed))
	for _, listed := range sweep.Unclaimed {
		tokensByInstance[string(listed.Instance)] = string(listed.Token)
	}
	return &croftv1.Change_Sweep{
		Id:         string(sweep.ID),
		Request:    sweep.Request,
		Error:      sweep.Error,
		Partial:    sweep.Partial,
		Unclaimed:  tokensByInstance,
		ReportOnly: sweep.ReportOnly,
		Vacant:     sweep.ModelWasEmpty,
		Covered:    durationpb.New(sweep.TimeSwept),
	}
}

// decodeSweep returns the unclaimed instances in the order of their ids.
func decodeSweep(sweep *croftv1.Change_Sweep) provision.Sweep {
	tokensByInstance := sweep.GetUnclaimed()
	var unclaimed []provision.ListedInstance
	for _, id := range slices.Sorted(maps.Keys(tokensByInstance)) {
		unclaimed = append(unclaimed, provision.ListedInstance{
			Instance: instance.ID(id),
			Token:    instance.Token(tokensByInstance[id]),
		})
	}
	return provision.Sweep{
		ID:            instance.Token(sweep.GetId()),
		Request:       sweep.GetRequest(),
		Error:         sweep.GetError(),
		Partial:       sweep.GetPartial(),
		Unclaimed:     unclaimed,
		ReportOnly:    sweep.GetReportOnly(),
		ModelWasEmpty: sweep.GetVacant(),
		TimeSwept:     sweep.GetCovered().AsDuration(),
	}
}

// encodeCloudInstance converts what a cloud says of an instance. The tags are left out, because the
// provisioner has already matched them, and the controller stores none.
func encodeCloudInstance(described instance.Instance) *croftv1.CloudInstance {
	return &croftv1.CloudInstance{
		Id:        string(described.ID),
		Power:     int32(described.Power),
		Zone:      described.Zone,
		Addresses: described.Addresses,
		Image:     described.Image,
		Note:      described.Note,
	}
}

func decodeCloudInstance(message *croftv1.CloudInstance) instance.Instance {
	return instance.Instance{
		ID:        instance.ID(message.GetId()),
		Power:     instance.Power(message.GetPower()),
		Zone:      message.GetZone(),
		Addresses: message.GetAddresses(),
		Image:     message.GetImage(),
		Note:      message.GetNote(),
	}
}
