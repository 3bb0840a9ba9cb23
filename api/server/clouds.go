package server

import (
	"context"
	"maps"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

func (s controllerService) ListCloudTypes(
	context.Context, *croftv1.ListCloudTypesRequest,
) (*croftv1.ListCloudTypesResponse, error) {
	response := &croftv1.ListCloudTypesResponse{}
	listed := map[model.CloudType]bool{}
	for _, provider := range s.config.Providers {
		description := provider.Describe()
		// An embedder may add a provider for a built-in type. Only the first of them is ever used.
		if listed[description.Type] {
			continue
		}
		listed[description.Type] = true
		response.Types = append(response.Types, encodeCloudType(description))
	}
	return response, nil
}

func encodeCloudType(description environs.Description) *croftv1.CloudType {
	return &croftv1.CloudType{
		Type:         string(description.Type),
		Containers:   description.Containers,
		OpenSettings: description.OpenSettings,
		Settings:     wire.Each(description.Settings, encodeCloudSetting),
	}
}

func encodeCloudSetting(setting environs.Setting) *croftv1.CloudSetting {
	return &croftv1.CloudSetting{
		Name:        setting.Name,
		Description: setting.Doc,
		Required:    setting.Required,
		Default:     setting.Default,
		Fixed:       setting.Fixed,
		Overridable: setting.Overridable,
	}
}

func (s controllerService) AddCloud(
	ctx context.Context, r *croftv1.AddCloudRequest,
) (*croftv1.AddCloudResponse, error) {
	// A cloud such as oci is on one controller's host, and only that controller can check it.
	cloud := s.preflight.BindIfLocal(wire.DecodeCloud(r.GetCloud()))
	if s.isAnotherController(cloud.Controller) {
		return forward(ctx, s.Server, cloud.Controller, peerClient.AddCloud, r)
	}
	if err := s.preflight.CheckNewCloud(ctx, cloud); err != nil {
		return nil, err
	}
	if err := s.state.AddCloud(ctx, requestID(r), cloud); err != nil {
		return nil, err
	}
	return &croftv1.AddCloudResponse{Warning: s.cloudWarning(cloud)}, nil
}

// cloudWarning puts all warnings about a cloud into one text, which is empty if there are none.
func (s *Server) cloudWarning(cloud inventory.Cloud) string {
	return strings.Join(s.preflight.Warnings(cloud), ". Also, ")
}

func (s controllerService) ListClouds(
	ctx context.Context, _ *croftv1.ListCloudsRequest,
) (*croftv1.ListCloudsResponse, error) {
	clouds, err := s.state.Clouds(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListCloudsResponse{Clouds: wire.Each(clouds, wire.EncodeCloud)}, nil
}

func (s controllerService) GetCloud(
	ctx context.Context, r *croftv1.GetCloudRequest,
) (*croftv1.GetCloudResponse, error) {
	cloud, err := s.state.Cloud(ctx, r.GetName())
	if err != nil {
		return nil, err
	}
	return &croftv1.GetCloudResponse{Cloud: wire.EncodeCloud(cloud)}, nil
}

func (s controllerService) SetCloud(
	ctx context.Context, r *croftv1.SetCloudRequest,
) (*croftv1.SetCloudResponse, error) {
	current, err := s.state.Cloud(ctx, r.GetName())
	if err != nil {
		return nil, err
	}
	if s.isAnotherController(current.Controller) {
		return forward(ctx, s.Server, current.Controller, peerClient.SetCloud, r)
	}

	changed := changedCloud(current, r)
	if err := s.preflight.CheckCloudChange(ctx, current, changed, r.GetForce()); err != nil {
		return nil, err
	}
	if err := s.state.UpdateCloud(ctx, changed, s.preflight.FixedSettings(changed.Type)); err != nil {
		return nil, err
	}
	return &croftv1.SetCloudResponse{}, nil
}

// changedCloud returns a cloud as a request wants it. An empty value removes its setting.
func changedCloud(current inventory.Cloud, r *croftv1.SetCloudRequest) inventory.Cloud {
	changed := current
	changed.Settings = model.Settings{}
	maps.Copy(changed.Settings, current.Settings)
	maps.Copy(changed.Settings, r.GetSettings())
	maps.DeleteFunc(changed.Settings, func(_, value string) bool { return value == "" })
	if r.Credential != nil {
		changed.Credential = r.GetCredential()
	}
	return changed
}

func (s controllerService) RemoveCloud(
	ctx context.Context, r *croftv1.RemoveCloudRequest,
) (*croftv1.RemoveCloudResponse, error) {
	if err := s.state.RemoveCloud(ctx, r.GetName()); err != nil {
		return nil, err
	}
	return &croftv1.RemoveCloudResponse{}, nil
}
