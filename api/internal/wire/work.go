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

// EncodeRecipe converts a machine's scripts and files.
func EncodeRecipe(recipe work.Recipe) *croftv1.Recipe {
	return &croftv1.Recipe{
		Setup:            string(recipe.Setup),
		Run:              string(recipe.Run),
		User:             recipe.User,
		Env:              recipe.Env,
		Credentials:      recipe.Credentials,
		SetupCredentials: recipe.SetupCredentials,
		Files: Each(recipe.Files, func(file work.File) *croftv1.Recipe_File {
			return &croftv1.Recipe_File{Path: file.Path, Mode: uint32(file.Mode), Content: file.Content, Owner: file.Owner}
		}),
	}
}

// DecodeRecipe is the reverse of EncodeRecipe.
func DecodeRecipe(message *croftv1.Recipe) work.Recipe {
	return work.Recipe{
		Setup:            work.Script(message.GetSetup()),
		Run:              work.Script(message.GetRun()),
		User:             message.GetUser(),
		Env:              message.GetEnv(),
		Credentials:      message.GetCredentials(),
		SetupCredentials: message.GetSetupCredentials(),
		Files: Each(message.GetFiles(), func(file *croftv1.Recipe_File) work.File {
			return work.File{Path: file.GetPath(), Mode: fs.FileMode(file.GetMode()), Content: file.GetContent(), Owner: file.GetOwner()}
		}),
	}
}

// EncodeKit converts a machine's recipe, with the secrets that its scripts get.
func EncodeKit(kit work.Kit) *croftv1.GetKitResponse {
	return &croftv1.GetKitResponse{
		Recipe:       EncodeRecipe(kit.Recipe),
		Secrets:      kit.Secrets,
		SetupSecrets: kit.SetupSecrets,
		Withheld:     kit.Withheld,
		Masked:       kit.Masked,
		UsersVolumes: kit.UsersVolumes,
	}
}

// DecodeKit is the reverse of EncodeKit.
func DecodeKit(response *croftv1.GetKitResponse) work.Kit {
	return work.Kit{
		Recipe:       DecodeRecipe(response.GetRecipe()),
		Secrets:      response.GetSecrets(),
		SetupSecrets: response.GetSetupSecrets(),
		Withheld:     response.GetWithheld(),
		Masked:       response.GetMasked(),
		UsersVolumes: response.GetUsersVolumes(),
	}
}

// EncodeSelf converts an agent's own machine, and what the agent is to do with it.
func EncodeSelf(self provision.Self) *croftv1.GetSelfResponse {
	response := &croftv1.GetSelfResponse{
		Machine:        EncodeRecord(self.Machine),
		Uninstall:      self.Uninstall,
		Containers:     int32(self.Containers),
		ContainerTypes: text.Strings(self.ContainerTypes),
		ModelName:      self.Instructions.Model,
		Scripted:       self.Instructions.Scripted,
		Patience:       durationpb.New(self.Instructions.BusyTimeLeft),
		HostBusy:       self.Instructions.HostBusy,
		AwaitsRunner:   self.Instructions.AwaitsRunner,
		AwaitsBoot:     self.Instructions.AwaitsBoot,
		PoweringOff:    self.Instructions.PoweringOff,
	}
	// Only a pool has a run policy. The agent of any other machine uses the defaults.
	if self.Machine.Pool != "" {
		response.Terms = work.RunPolicyOptions.Encode(self.Instructions.RunPolicy)
	}
	return response
}

// DecodeSelf is the reverse of EncodeSelf.
func DecodeSelf(response *croftv1.GetSelfResponse) (provision.Self, error) {
	runPolicy, err := work.RunPolicyOptions.Decode(knownRunOptions(response.GetTerms()))
	if err != nil {
		return provision.Self{}, err
	}
	return provision.Self{
		Machine:        DecodeRecord(response.GetMachine()),
		Uninstall:      response.GetUninstall(),
		Containers:     int(response.GetContainers()),
		ContainerTypes: text.As[machine.ContainerType](response.GetContainerTypes()),
		Instructions: work.Instructions{
			Model:        response.GetModelName(),
			Scripted:     response.GetScripted(),
			BusyTimeLeft: response.GetPatience().AsDuration(),
			HostBusy:     response.GetHostBusy(),
			AwaitsRunner: response.GetAwaitsRunner(),
			AwaitsBoot:   response.GetAwaitsBoot(),
			PoweringOff:  response.GetPoweringOff(),
			RunPolicy:    runPolicy,
		},
	}, nil
}

// knownRunOptions drops each option or value of a run policy that only a later release understands,
// so that the option has its default.
func knownRunOptions(options map[string]string) map[string]string {
	known := map[string]string{}
	for name, value := range options {
		if _, err := work.RunPolicyOptions.Decode(map[string]string{name: value}); err == nil {
			known[name] = value
		}
	}
	return known
}

// EncodeAgentReport converts what an agent says of its machine.
func EncodeAgentReport(report inventory.Report) *croftv1.SetStatusRequest {
	return &croftv1.SetStatusRequest{
		Version: report.Version,
		Status:  string(report.Status),
		Message: report.Message,
		Run:     encodeRun(report.Run),
		Busy:    report.Busy,
		WasBusy: report.WasBusy,
		InUse:   report.InUse,
		Level:   int32(report.Level),
	}
}

// DecodeAgentReport is the reverse of EncodeAgentReport.
func DecodeAgentReport(request *croftv1.SetStatusRequest) inventory.Report {
	return inventory.Report{
		Version: request.GetVersion(),
		Status:  machine.AgentStatus(request.GetStatus()),
		Message: request.GetMessage(),
		Run:     decodeRun(request.GetRun()),
		Busy:    request.GetBusy(),
		WasBusy: request.GetWasBusy(),
		InUse:   request.GetInUse(),
		Level:   inventory.AgentLevel(request.GetLevel()),
	}
}

// encodeRun converts how a machine's script `run` stands. A machine without that script gives nil.
func encodeRun(run inventory.Run) *croftv1.Run {
	if run.Status == "" {
		return nil
	}
	return &croftv1.Run{
		Status:   string(run.Status),
		Restarts: int32(run.Restarts),
		Message:  run.Message,
		Final:    run.Final,
	}
}

func decodeRun(message *croftv1.Run) inventory.Run {
	return inventory.Run{
		Status:   machine.RunStatus(message.GetStatus()),
		Restarts: int(message.GetRestarts()),
		Message:  message.GetMessage(),
		Final:    message.GetFinal(),
	}
}

// EncodeMachineLogLine converts a line of a machine's log, as users see it.
func EncodeMachineLogLine(line work.Line) *croftv1.MachineLogLine {
	return &croftv1.MachineLogLine{Time: EncodeTime(line.Time), Source: string(line.Source), Text: line.Text}
}

// EncodeNumberedLogLine converts a line of a machine's log, as its agent sends it. The number lets
// the controller recognise a line that is sent twice.
func EncodeNumberedLogLine(line work.Line) *croftv1.AppendLogRequest_Line {
	return &croftv1.AppendLogRequest_Line{Line: EncodeMachineLogLine(line), Number: line.Number}
}

// DecodeNumberedLogLine is the reverse of EncodeNumberedLogLine.
func DecodeNumberedLogLine(message *croftv1.AppendLogRequest_Line) work.Line {
	line := message.GetLine()
	return work.Line{
		Number: message.GetNumber(),
		Source: work.Source(line.GetSource()),
		Time:   DecodeTime(line.GetTime()),
		Text:   line.GetText(),
	}
}
