package wire

import (
	"io/fs"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// EncodeRecipe converts a recipe.
func EncodeRecipe(r work.Recipe) *croftv1.Recipe {
	return &croftv1.Recipe{
		Setup: string(r.Setup), Run: string(r.Run), User: r.User, Env: r.Env, Credentials: r.Credentials, SetupCredentials: r.SetupCredentials,
		Files: Each(r.Files, func(f work.File) *croftv1.Recipe_File {
			return &croftv1.Recipe_File{Path: f.Path, Mode: uint32(f.Mode), Content: f.Content}
		}),
	}
}

// DecodeRecipe converts a recipe.
func DecodeRecipe(r *croftv1.Recipe) work.Recipe {
	return work.Recipe{
		Setup: work.Script(r.GetSetup()), Run: work.Script(r.GetRun()), User: r.GetUser(), Env: r.GetEnv(),
		Credentials: r.GetCredentials(), SetupCredentials: r.GetSetupCredentials(),
		Files: Each(r.GetFiles(), func(f *croftv1.Recipe_File) work.File {
			return work.File{Path: f.GetPath(), Mode: fs.FileMode(f.GetMode()), Content: f.GetContent()}
		}),
	}
}

// EncodeRun leaves it unset for a machine that has no run.
func EncodeRun(r inventory.Run) *croftv1.Run {
	if r.Status == "" {
		return nil
	}
	return &croftv1.Run{Status: string(r.Status), Restarts: int32(r.Restarts), Message: r.Message, Final: r.Final}
}

// DecodeRun converts how a run stands.
func DecodeRun(r *croftv1.Run) inventory.Run {
	return inventory.Run{Status: machine.RunStatus(r.GetStatus()), Restarts: int(r.GetRestarts()), Message: r.GetMessage(), Final: r.GetFinal()}
}

// EncodeSelf converts what an agent knows of its machine.
func EncodeSelf(self provision.Self) *croftv1.GetSelfResponse {
	o := self.Instructions
	out := &croftv1.GetSelfResponse{
		Machine: EncodeRecord(self.Machine), Uninstall: self.Uninstall, Containers: int32(self.Containers), ContainerTypes: text.Strings(self.ContainerTypes),
		ModelName: o.Model, Scripted: o.Scripted, Patience: durationpb.New(o.Patience), HostBusy: o.HostBusy,
	}
	if self.Machine.Pool != "" {
		out.Terms = work.TermOptions.Encode(o.RunPolicy)
	}
	return out
}

// DecodeSelf converts what an agent knows of its machine. Terms that only a later release
// understands are left at their defaults.
func DecodeSelf(in *croftv1.GetSelfResponse) (self provision.Self, err error) {
	self = provision.Self{
		Uninstall: in.GetUninstall(), Containers: int(in.GetContainers()), ContainerTypes: text.As[machine.ContainerType](in.GetContainerTypes()),
		Instructions: work.Instructions{Model: in.GetModelName(), Scripted: in.GetScripted(), Patience: in.GetPatience().AsDuration(), HostBusy: in.GetHostBusy()},
	}
	known := map[string]string{}
	for name, value := range in.GetTerms() {
		if _, err := work.TermOptions.Decode(map[string]string{name: value}); err == nil {
			known[name] = value
		}
	}
	self.Machine = DecodeRecord(in.GetMachine())
	self.Instructions.RunPolicy, err = work.TermOptions.Decode(known)
	return self, err
}

// EncodeLogLine converts a line of a machine's log, but for its number.
func EncodeLogLine(l work.Line) *croftv1.MachineLogLine {
	return &croftv1.MachineLogLine{Time: EncodeTime(l.Time), Source: string(l.Source), Text: l.Text}
}

// DecodeLogLine converts a line of a machine's log.
func DecodeLogLine(in *croftv1.AppendLogRequest_Line) work.Line {
	l := in.GetLine()
	return work.Line{Source: work.Source(l.GetSource()), Number: in.GetNumber(), Time: DecodeTime(l.GetTime()), Text: l.GetText()}
}
