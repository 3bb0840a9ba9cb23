package wire

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
)

// EncodeCloud converts a cloud. It names the cloud's credential, and has none of its values.
func EncodeCloud(cloud inventory.Cloud) *croftv1.Cloud {
	return &croftv1.Cloud{
		Name:       cloud.Name,
		Type:       string(cloud.Type),
		Credential: cloud.Credential,
		Settings:   cloud.Settings,
		Controller: string(cloud.Controller),
	}
}

// DecodeCloud is the reverse of EncodeCloud.
func DecodeCloud(cloud *croftv1.Cloud) inventory.Cloud {
	return inventory.Cloud{
		Name:       cloud.GetName(),
		Type:       model.CloudType(cloud.GetType()),
		Credential: cloud.GetCredential(),
		Settings:   cloud.GetSettings(),
		Controller: peer.Name(cloud.GetController()),
	}
}

// EncodeConfig converts the keys of a model's config that are set.
func EncodeConfig(values config.Values) map[string]string {
	pairs := make(map[string]string, len(values))
	for key, value := range values {
		pairs[string(key)] = value
	}
	return pairs
}

// decodeKnownConfig converts config that a controller has sent. It drops each key or value that
// only a later release understands, so that the key has its default.
func decodeKnownConfig(pairs map[string]string) config.Values {
	known := make(config.Values, len(pairs))
	for name, value := range pairs {
		key := config.Key(name)
		alone := config.Values{key: value}
		if _, err := alone.Parse(); err == nil {
			known[key] = value
		}
	}
	return known
}

// EncodeSettings converts what a container provisioner needs to know of its model.
func EncodeSettings(settings provision.Settings) *croftv1.GetSettingsResponse {
	return &croftv1.GetSettingsResponse{
		Model: &croftv1.Model{
			Name:           settings.Model.Name,
			Uuid:           string(settings.Model.UUID),
			ControllerUuid: settings.ControllerUUID,
			Life:           string(settings.Model.Life),
		},
		Paused:       settings.Model.Paused,
		Config:       EncodeConfig(settings.Model.Values),
		SweepRequest: settings.SweepRequest,
	}
}

// DecodeSettings is the reverse of EncodeSettings.
func DecodeSettings(response *croftv1.GetSettingsResponse) (provision.Settings, error) {
	values := decodeKnownConfig(response.GetConfig())
	parsed, err := values.Parse()
	if err != nil {
		return provision.Settings{}, errors.Trace(err)
	}

	described := response.GetModel()
	return provision.Settings{
		ControllerUUID: described.GetControllerUuid(),
		SweepRequest:   response.GetSweepRequest(),
		Model: inventory.Model{
			UUID:   model.UUID(described.GetUuid()),
			Name:   described.GetName(),
			Life:   machine.Life(described.GetLife()),
			Paused: response.GetPaused(),
			Values: values,
			Config: parsed,
		},
	}, nil
}
