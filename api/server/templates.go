package server

import (
	"cmp"
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func (s stackService) PushTemplate(
	ctx context.Context, r *croftv1.PushTemplateRequest,
) (*croftv1.PushTemplateResponse, error) {
	usingCloud, err := s.preflight.CloudUsingTemplate(ctx, template.Ref{Name: r.GetName()})
	if err != nil {
		return nil, err
	}
	if usingCloud != "" {
		if err := auth.CheckMayPushCloudTemplate(ctx); err != nil {
			return nil, err
		}
	}

	importJob, err := s.state.PushTemplate(ctx, requestID(r), state.Push{
		Name: r.GetName(),
		Tags: r.GetExecutorTags(),
		By:   auth.Token(ctx).Name,
		Source: template.Source{
			Archive: r.GetArchive(),
			Workdir: cmp.Or(r.GetWorkdir(), "."),
			Engine:  jobwire.DecodeEngine(r.GetEngine()),
		},
	})
	if err != nil {
		return nil, err
	}
	return &croftv1.PushTemplateResponse{Job: importJob.String()}, nil
}

func (s stackService) ListTemplates(
	ctx context.Context, _ *croftv1.ListTemplatesRequest,
) (*croftv1.ListTemplatesResponse, error) {
	templates, err := s.state.Templates(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListTemplatesResponse{Templates: wire.Each(templates, jobwire.EncodeTemplate)}, nil
}

func (s stackService) GetTemplate(
	ctx context.Context, r *croftv1.GetTemplateRequest,
) (*croftv1.GetTemplateResponse, error) {
	ref, err := template.ParseRef(r.GetTemplate())
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	found, versions, err := s.state.Template(ctx, ref)
	if err != nil {
		return nil, err
	}
	return &croftv1.GetTemplateResponse{
		Template: jobwire.EncodeTemplate(found),
		Versions: wire.Each(versions, func(version int) int32 { return int32(version) }),
	}, nil
}

func (s stackService) RemoveTemplate(
	ctx context.Context, r *croftv1.RemoveTemplateRequest,
) (*croftv1.RemoveTemplateResponse, error) {
	ref, err := template.ParseRef(r.GetTemplate())
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	usingCloud, err := s.preflight.CloudUsingTemplate(ctx, ref)
	if err != nil {
		return nil, err
	}
	if usingCloud != "" {
		return nil, apierror.Conflictf("template %s is in use by cloud %s", ref, usingCloud)
	}
	if err := s.state.RemoveTemplate(ctx, ref); err != nil {
		return nil, err
	}
	return &croftv1.RemoveTemplateResponse{}, nil
}
