package server

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
)

func (s stackService) PushTemplate(ctx context.Context, r *croftv1.PushTemplateRequest) (*croftv1.PushTemplateResponse, error) {
	// A cloud runs its template with its credential.
	if err := s.checkNoCloudUses(ctx, template.Ref{Name: r.GetName()}); errors.Is(err, state.ErrConflict) {
		if err := require(ctx, admins(wholeController, ""), "push a template that a cloud uses"); err != nil {
			return nil, err
		}
	} else if err != nil {
		return nil, err
	}
	id, err := s.config.State.PushTemplate(ctx, state.RequestID(r.GetRequestId()), state.Push{
		Name: r.GetName(), Tags: r.GetExecutorTags(), By: callingToken(ctx).Name,
		Source: template.Source{Archive: r.GetArchive(), Workdir: cmp.Or(r.GetWorkdir(), "."), Engine: wire.DecodeEngine(r.GetEngine())},
	})
	return &croftv1.PushTemplateResponse{Job: id.String()}, err
}

func (s stackService) ListTemplates(ctx context.Context, _ *croftv1.ListTemplatesRequest) (*croftv1.ListTemplatesResponse, error) {
	all, err := s.config.State.Templates(ctx)
	return &croftv1.ListTemplatesResponse{Templates: wire.Each(all, wire.EncodeTemplate)}, err
}

func (s stackService) GetTemplate(ctx context.Context, r *croftv1.GetTemplateRequest) (*croftv1.GetTemplateResponse, error) {
	ref, err := template.ParseRef(r.GetTemplate())
	if err != nil {
		return nil, invalid(err)
	}
	found, versions, err := s.config.State.Template(ctx, ref)
	return &croftv1.GetTemplateResponse{Template: wire.EncodeTemplate(found), Versions: wire.Each(versions, func(n int) int32 { return int32(n) })}, err
}

func (s stackService) RemoveTemplate(ctx context.Context, r *croftv1.RemoveTemplateRequest) (*croftv1.RemoveTemplateResponse, error) {
	ref, err := template.ParseRef(r.GetTemplate())
	if err != nil {
		return nil, invalid(err)
	}
	if err := s.checkNoCloudUses(ctx, ref); err != nil {
		return nil, err
	}
	return &croftv1.RemoveTemplateResponse{}, s.config.State.RemoveTemplate(ctx, ref)
}

// checkNoCloudUses refuses the removal of what a cloud makes its next instance of.
func (s *Server) checkNoCloudUses(ctx context.Context, removed template.Ref) error {
	clouds, err := s.config.State.Clouds(ctx)
	for _, cloud := range clouds {
		provider, unknown := s.config.Providers.Cloud(cloud.Type)
		if unknown != nil {
			continue
		}
		for _, setting := range provider.Describe().Settings {
			named, _ := template.ParseRef(cloud.Settings[setting.Name]) // what is no reference has no name
			if setting.Refers != environs.Template || named.Name != removed.Name {
				continue
			}
			if used, _, err := s.config.State.Template(ctx, named); err == nil && (removed.Version == 0 || removed == used.Ref) {
				return conflictf("template %s is in use by cloud %s", removed, cloud.Name)
			}
		}
	}
	return err
}
