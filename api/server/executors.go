package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

// This file has the unary calls of executors. An executor claims a job with its own token, and
// makes the calls about that job with the job's secret. Its stream is in executorstream.go.

// callingExecutor combines what an executor says of itself with the name and the tags of its token,
// which it cannot choose.
func callingExecutor(ctx context.Context, message *croftv1.Offer) (job.Executor, error) {
	offer, err := jobwire.DecodeOffer(message)
	if err != nil {
		return job.Executor{}, apierror.Invalid(err)
	}
	token := auth.Token(ctx)
	return job.Executor{Name: token.Name, Tags: token.Tags, Offer: offer}, nil
}

func (s executorService) Claim(ctx context.Context, r *croftv1.ClaimRequest) (*croftv1.ClaimResponse, error) {
	executor, err := callingExecutor(ctx, r.GetOffer())
	if err != nil {
		return nil, err
	}
	connected := s.config.Executors.Connected()
	order, err := s.state.ClaimJob(ctx, executor, r.GetSecret(), connected...)
	if err != nil {
		return nil, err
	}
	if order != nil {
		discovery := s.config.Discovery()
		order.StateAccess.Addresses = discovery.Addresses
		order.StateAccess.CACert = discovery.CACert
		return &croftv1.ClaimResponse{Order: jobwire.EncodeOrder(order)}, nil
	}

	// An executor with a sandbox may have passed over a job only because no admin has yet chosen
	// whether its stack runs in one. If no other executor could take that job, the job fails, so
	// that whoever waits for it is told.
	if executor.Sandbox {
		if err := s.state.FailUndecidedJobs(ctx, connected); err != nil {
			return nil, err
		}
	}
	return &croftv1.ClaimResponse{}, nil
}

func (deliveryService) BeginApply(
	ctx context.Context, r *croftv1.BeginApplyRequest,
) (*croftv1.BeginApplyResponse, error) {
	if err := auth.Job(ctx).BeginApply(ctx, jobwire.DecodeApplyIntent(r)); err != nil {
		return nil, err
	}
	return &croftv1.BeginApplyResponse{}, nil
}

func (s deliveryService) Report(ctx context.Context, r *croftv1.ReportRequest) (*croftv1.ReportResponse, error) {
	report, err := jobwire.DecodeJobReport(r)
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	backend := auth.Job(ctx)
	if err := s.completeImport(ctx, backend, report.Result); err != nil {
		return nil, err
	}
	stop, err := backend.Report(ctx, report)
	if err != nil {
		return nil, err
	}
	return &croftv1.ReportResponse{Interrupt: stop == job.Interrupt, Kill: stop == job.Kill}, nil
}

// completeImport adds to the result of a template's import the secrets that an older executor has
// missed. It leaves any other result as it is, and also a nil one.
func (s deliveryService) completeImport(ctx context.Context, backend *state.Delivery, result *job.Result) error {
	if result == nil || result.Module == nil || s.config.InspectTemplate == nil {
		return nil
	}
	module, err := backend.CompleteModule(ctx, *result.Module, s.config.InspectTemplate)
	if err != nil {
		return err
	}
	result.Module = &module
	return nil
}
