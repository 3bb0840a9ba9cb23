package wire

import (
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// EncodeResult converts the controller's answer to one change of a container provisioner's.
func EncodeResult(result provision.Result) *croftv1.Result {
	message := &croftv1.Result{Held: result.Held, Destroy: text.Strings(result.Destroy)}
	if result.Machine != nil {
		message.Machine = EncodeRecord(*result.Machine)
	}
	if result.Params != nil {
		message.Params = encodeLaunchParams(result.Params)
	}
	return message
}

// DecodeResult is the reverse of EncodeResult.
func DecodeResult(message *croftv1.Result) provision.Result {
	result := provision.Result{Held: message.GetHeld(), Destroy: text.As[instance.ID](message.GetDestroy())}
	if record := message.GetMachine(); record != nil {
		result.Machine = new(DecodeRecord(record))
	}
	if params := message.GetParams(); params != nil {
		result.Params = decodeLaunchParams(params)
	}
	return result
}

func encodeLaunchParams(params *launch.Params) *croftv1.LaunchParams {
	attempt := inventory.Attempt{Token: params.Token, Zone: params.Zone, InstanceType: params.InstanceType}
	agent := params.Agent
	return &croftv1.LaunchParams{
		Machine:     string(params.Machine),
		Name:        params.Name,
		Pool:        params.Pool,
		Tags:        params.Tags,
		Attempt:     encodeAttempt(attempt),
		Constraints: params.Constraints.String(),
		Base:        params.Base,
		ImageStream: params.ImageStream,
		Settings:    params.Settings,
		Model:       string(agent.Model),
		JoinSecret:  agent.JoinSecret,
		Addresses:   agent.Controller.Addresses,
		CaCert:      agent.Controller.CACert,
		Binaries:    Each(agent.Controller.Binaries, encodeLaunchBinary),
	}
}

func decodeLaunchParams(message *croftv1.LaunchParams) *launch.Params {
	id := machine.ID(message.GetMachine())
	attempt := decodeAttempt(message.GetAttempt())
	return &launch.Params{
		Machine:      id,
		Name:         message.GetName(),
		Pool:         message.GetPool(),
		Tags:         message.GetTags(),
		Token:        attempt.Token,
		Zone:         attempt.Zone,
		InstanceType: attempt.InstanceType,
		Constraints:  decodeKnownConstraints(message.GetConstraints()),
		Base:         message.GetBase(),
		ImageStream:  message.GetImageStream(),
		Settings:     message.GetSettings(),
		Agent: launch.Agent{
			Model:      model.UUID(message.GetModel()),
			Machine:    id,
			JoinSecret: message.GetJoinSecret(),
			Controller: launch.Controller{
				Addresses: message.GetAddresses(),
				CACert:    message.GetCaCert(),
				Binaries:  Each(message.GetBinaries(), decodeLaunchBinary),
			},
		},
	}
}

// encodeLaunchBinary leaves out the version, since user data fetches an agent by its checksum.
func encodeLaunchBinary(binary launch.Binary) *croftv1.LaunchParams_Binary {
	return &croftv1.LaunchParams_Binary{Os: binary.OS, Arch: binary.Arch, Sha256: binary.SHA256}
}

func decodeLaunchBinary(message *croftv1.LaunchParams_Binary) launch.Binary {
	return launch.Binary{
		Platform: launch.Platform{OS: message.GetOs(), Arch: message.GetArch()},
		SHA256:   message.GetSha256(),
	}
}
