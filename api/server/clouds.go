package server

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
)

func (s controllerService) ListCloudTypes(context.Context, *croftv1.ListCloudTypesRequest) (*croftv1.ListCloudTypesResponse, error) {
	var all []*croftv1.CloudType
	for _, provider := range s.config.Providers {
		d := provider.Describe()
		if slices.ContainsFunc(all, func(earlier *croftv1.CloudType) bool { return earlier.GetType() == string(d.Type) }) {
			continue // the earlier has taken its place
		}
		all = append(all, &croftv1.CloudType{
			Type: string(d.Type), Containers: d.Containers, OpenSettings: d.OpenSettings,
			Settings: wire.Each(d.Settings, func(s environs.Setting) *croftv1.CloudSetting {
				return &croftv1.CloudSetting{Name: s.Name, Description: s.Doc, Required: s.Required, Default: s.Default, Fixed: s.Fixed, Overridable: s.Overridable}
			}),
		})
	}
	return &croftv1.ListCloudTypesResponse{Types: all}, nil
}

// bind gives a new cloud that is local to a host this controller, unless it names one.
func (s *Server) bind(cloud inventory.Cloud) inventory.Cloud {
	if provider, err := s.config.Providers.Cloud(cloud.Type); err == nil && cloud.Controller == "" {
		if d := provider.Describe(); d.Local || (d.OnHost != nil && d.OnHost(cloud.Settings)) {
			cloud.Controller = s.config.State.Name()
		}
	}
	return cloud
}

func (s controllerService) AddCloud(ctx context.Context, r *croftv1.AddCloudRequest) (*croftv1.AddCloudResponse, error) {
	cloud := s.bind(wire.DecodeCloud(r.GetCloud()))
	if s.elsewhere(cloud.Controller) {
		return forward(ctx, s.Server, cloud.Controller, peerClient.AddCloud, r)
	}
	if _, err := s.checkNewCloud(ctx, cloud); err != nil {
		return nil, err
	}
	return &croftv1.AddCloudResponse{Warning: s.warning(cloud)}, s.config.State.AddCloud(ctx, state.RequestID(r.GetRequestId()), cloud)
}

func (s controllerService) ListClouds(ctx context.Context, _ *croftv1.ListCloudsRequest) (*croftv1.ListCloudsResponse, error) {
	clouds, err := s.config.State.Clouds(ctx)
	return &croftv1.ListCloudsResponse{Clouds: wire.Each(clouds, wire.EncodeCloud)}, err
}

func (s controllerService) GetCloud(ctx context.Context, r *croftv1.GetCloudRequest) (*croftv1.GetCloudResponse, error) {
	cloud, err := s.config.State.Cloud(ctx, r.GetName())
	return &croftv1.GetCloudResponse{Cloud: wire.EncodeCloud(cloud)}, err
}

func (s controllerService) SetCloud(ctx context.Context, r *croftv1.SetCloudRequest) (*croftv1.SetCloudResponse, error) {
	live, err := s.config.State.Cloud(ctx, r.GetName())
	if err != nil {
		return nil, err
	}
	if s.elsewhere(live.Controller) {
		return forward(ctx, s.Server, live.Controller, peerClient.SetCloud, r)
	}
	cloud := live
	cloud.Settings = model.Settings{}
	maps.Copy(cloud.Settings, live.Settings)
	maps.Copy(cloud.Settings, r.GetSettings())
	maps.DeleteFunc(cloud.Settings, func(_, value string) bool { return value == "" })
	if r.Credential != nil {
		cloud.Credential = r.GetCredential()
	}
	fixed, err := s.checkCloudChange(ctx, live, cloud, r.GetForce())
	if err != nil {
		return nil, err
	}
	return &croftv1.SetCloudResponse{}, s.config.State.UpdateCloud(ctx, cloud, fixed)
}

// checkCloudChange returns the settings that state must not let change under
// instances. For the others, and for the credential, only the cloud can say
// whether they still lead to the same place.
func (s *Server) checkCloudChange(ctx context.Context, live, cloud inventory.Cloud, force bool) (fixed []string, err error) {
	if fixed, err = s.checkCloud(ctx, cloud); err != nil || force || cloud.SameAs(live) {
		return fixed, err
	}
	if err := s.verify(ctx, cloud); err != nil {
		return nil, err
	}
	for _, key := range fixed {
		if cloud.Settings[key] != live.Settings[key] {
			return fixed, nil
		}
	}
	secrets, err := s.config.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return nil, err
	}
	return fixed, errors.Annotatef(s.checkSamePlace(ctx, cloud, secrets), "cannot change cloud %q", cloud.Name)
}

func (s controllerService) RemoveCloud(ctx context.Context, r *croftv1.RemoveCloudRequest) (*croftv1.RemoveCloudResponse, error) {
	return &croftv1.RemoveCloudResponse{}, s.config.State.RemoveCloud(ctx, r.GetName())
}
