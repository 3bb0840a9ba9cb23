// Package executorclient is the backend of an executor. It is not offered to
// other programs.
package executorclient

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/job"
)

// Client makes an executor's calls, all on one connection. It tries each once.
type Client struct {
	http     *transport.Client
	jobs     croftv1.ExecutorServiceClient
	delivery croftv1.DeliveryServiceClient
}

// New returns a client. It connects when it is first used.
func New(login api.Login) *Client {
	client := transport.NewClient(login.Addresses, login.CAFingerprint, http.Header{transport.AuthorizationHeader: {transport.BearerPrefix + login.Secret}})
	plain := connect.WithAcceptCompression("gzip", nil, nil)
	return &Client{
		http: client, jobs: croftv1.NewExecutorServiceClient(client, transport.BaseURL, plain),
		delivery: croftv1.NewDeliveryServiceClient(client, transport.BaseURL, plain),
	}
}

// Close closes the client's connection.
func (c *Client) Close() { c.http.HangUp() }

// Serve holds the standing stream until it fails. It sends the offer as a heartbeat,
// and whenever changed says so.
func (c *Client) Serve(ctx context.Context, offer func() job.Offer, changed <-chan struct{}, hear func(job.Notification)) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := c.jobs.Serve(ctx)
	if err != nil {
		return sorted(err)
	}
	group.Go(func() error {
		defer func() { _ = stream.CloseResponse() }()
		for {
			news, err := stream.Receive()
			if err != nil {
				return sorted(err)
			}
			if addresses := news.GetAddresses(); len(addresses) > 0 {
				c.http.Move(addresses)
			}
			hear(wire.DecodeNotification(news))
		}
	})
	group.Go(func() error {
		defer func() { _ = stream.CloseRequest() }()
		heartbeat := time.NewTicker(transport.Heartbeat)
		defer heartbeat.Stop()
		for ctx.Err() == nil && stream.Send(&croftv1.ServeRequest{Offer: wire.EncodeOffer(offer())}) == nil {
			select {
			case <-ctx.Done():
			case <-heartbeat.C:
			case <-changed:
			}
		}
		return nil // the receiver has the reason
	})
	return group.Wait()
}

// Claim takes a job, or returns nil if none fits.
func (c *Client) Claim(ctx context.Context, offer job.Offer, secret string) (*job.Order, error) {
	response, err := c.jobs.Claim(ctx, &croftv1.ClaimRequest{Offer: wire.EncodeOffer(offer), Secret: secret})
	if response.GetOrder() == nil {
		return nil, sorted(err)
	}
	return wire.DecodeOrder(response.GetOrder(), secret)
}

// BeginApply asks whether a job may change its stack.
func (c *Client) BeginApply(ctx context.Context, pass job.Pass, intent job.ApplyIntent) error {
	request := &croftv1.BeginApplyRequest{
		Engine: wire.EncodeEngine(intent.Engine), Changes: wire.EncodeChanges(intent.Changes),
		Machines: map[string]string{}, ReadsWorkspace: intent.ReadsWorkspace,
	}
	for key, id := range intent.Machines {
		request.Machines[key] = string(id)
	}
	_, err := c.delivery.BeginApply(holding(ctx, pass), request)
	return sorted(err)
}

// Report tells the controller about a job, and returns whether that is to stop.
func (c *Client) Report(ctx context.Context, pass job.Pass, report job.Report) (job.Stop, error) {
	response, err := c.delivery.Report(holding(ctx, pass), wire.EncodeJobReport(report))
	switch {
	case response.GetKill():
		return job.Kill, nil
	case response.GetInterrupt():
		return job.Interrupt, nil
	}
	return job.NoStop, sorted(err)
}

// holding makes a call with a job's pass in the place of the executor's token.
func holding(ctx context.Context, pass job.Pass) context.Context {
	ctx, call := connect.NewClientContext(ctx)
	call.RequestHeader().Set(transport.AuthorizationHeader, transport.BearerPrefix+pass.Secret)
	call.RequestHeader().Set(transport.JobHeader, pass.Job.String())
	return ctx
}

// sorted tells a refusal, which is final, from every other failure. A controller
// whose disk is full may yet take a state.
func sorted(err error) error {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return errors.WithType(err, job.ErrAway)
	}
	switch plain := errors.New(failure.Message()); {
	case !connect.IsWireError(err):
		return errors.WithType(plain, job.ErrAway)
	case failure.Code() == connect.CodeUnauthenticated || failure.Code() == connect.CodePermissionDenied:
		return errors.WithType(plain, errors.Unauthorized)
	case failure.Code() == connect.CodeInvalidArgument || failure.Code() == connect.CodeFailedPrecondition:
		return plain
	case failure.Code() == connect.CodeResourceExhausted:
		return plain // The message is larger than the controller takes.
	default:
		return errors.WithType(plain, job.ErrAway)
	}
}
