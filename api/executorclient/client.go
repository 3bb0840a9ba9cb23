// Package executorclient is an executor's client of the API, and the backend of its worker. Begin
// with Client. It is not offered to other programs.
package executorclient

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/job"
)

// Client makes an executor's calls, all on one connection. It tries each call once. An error of the
// kind job.ErrAway says that trying again may help.
type Client struct {
	http *transport.Client

	// executorService is called with the executor's token, and deliveryService with a job's secret.
	executorService croftv1.ExecutorServiceClient
	deliveryService croftv1.DeliveryServiceClient
}

// New returns a client. It connects when it is first used.
func New(login api.Login) *Client {
	httpClient := transport.NewClient(login.Addresses, login.CAFingerprint, transport.BearerHeader(login.Secret))
	uncompressed := transport.WithoutCompression()
	return &Client{
		http:            httpClient,
		executorService: croftv1.NewExecutorServiceClient(httpClient, transport.BaseURL, uncompressed),
		deliveryService: croftv1.NewDeliveryServiceClient(httpClient, transport.BaseURL, uncompressed),
	}
}

// Addresses returns the addresses that the client dials.
func (c *Client) Addresses() []string { return c.http.Addresses() }

// Close closes the client's connection.
func (c *Client) Close() { c.http.Close() }

// serveStream is an executor's standing stream. The executor keeps its jobs while that stands.
type serveStream = connect.BidiStreamForClientSimple[croftv1.ServeRequest, croftv1.ServeResponse]

// Serve holds the standing stream until it fails, and so always returns an error. It sends the
// executor's offer as each heartbeat, and whenever offerChanged fires. It calls notify with each
// message of the controller's.
func (c *Client) Serve(
	ctx context.Context, offer func() job.Offer, offerChanged <-chan struct{}, notify func(job.Notification),
) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := c.executorService.Serve(ctx)
	if err != nil {
		return classify(err)
	}
	group.Go(func() error { return c.receiveNotifications(stream, notify) })
	group.Go(func() error {
		sendOffers(ctx, stream, offer, offerChanged)
		return nil // When a send fails, it is the receiver that learns why.
	})
	return group.Wait()
}

func (c *Client) receiveNotifications(stream *serveStream, notify func(job.Notification)) error {
	defer func() { _ = stream.CloseResponse() }()
	for {
		message, err := stream.Receive()
		if err != nil {
			return classify(err)
		}
		if addresses := message.GetAddresses(); len(addresses) > 0 {
			c.http.UpdateAddresses(addresses)
		}
		notify(jobwire.DecodeNotification(message))
	}
}

// sendOffers returns when ctx ends, or when a send fails.
func sendOffers(ctx context.Context, stream *serveStream, offer func() job.Offer, offerChanged <-chan struct{}) {
	defer func() { _ = stream.CloseRequest() }()
	ticker := time.NewTicker(transport.HeartbeatInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := stream.Send(&croftv1.ServeRequest{Offer: jobwire.EncodeOffer(offer())}); err != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-offerChanged:
		}
	}
}

// Claim takes a job, or returns nil if none fits the offer. The secret becomes the job's, and a
// repeat with the same secret returns the same job.
func (c *Client) Claim(ctx context.Context, offer job.Offer, secret string) (*job.Order, error) {
	request := &croftv1.ClaimRequest{Offer: jobwire.EncodeOffer(offer), Secret: secret}
	response, err := c.executorService.Claim(ctx, request)
	if err != nil {
		return nil, classify(err)
	}
	if response.GetOrder() == nil {
		return nil, nil
	}
	return jobwire.DecodeOrder(response.GetOrder(), secret)
}

// BeginApply asks whether a job may change its stack.
func (c *Client) BeginApply(ctx context.Context, pass job.Pass, intent job.ApplyIntent) error {
	if _, err := c.deliveryService.BeginApply(asJob(ctx, pass), jobwire.EncodeApplyIntent(intent)); err != nil {
		return classify(err)
	}
	return nil
}

// IdentityToken returns a new identity token for a job.
func (c *Client) IdentityToken(ctx context.Context, pass job.Pass) (string, error) {
	response, err := c.deliveryService.GetIdentityToken(asJob(ctx, pass), &croftv1.GetIdentityTokenRequest{})
	if err != nil {
		return "", classify(err)
	}
	return response.GetToken(), nil
}

// Report tells the controller how a job stands, and returns whether the job is to stop.
func (c *Client) Report(ctx context.Context, pass job.Pass, report job.Report) (job.Stop, error) {
	response, err := c.deliveryService.Report(asJob(ctx, pass), jobwire.EncodeJobReport(report))
	if err != nil {
		return job.NoStop, classify(err)
	}
	switch {
	case response.GetKill():
		return job.Kill, nil
	case response.GetInterrupt():
		return job.Interrupt, nil
	}
	return job.NoStop, nil
}

// asJob returns a context whose call has a job's id and secret, in the place of the executor's token.
func asJob(ctx context.Context, pass job.Pass) context.Context {
	ctx, callInfo := connect.NewClientContext(ctx)
	callInfo.RequestHeader().Set(transport.AuthorizationHeader, transport.BearerPrefix+pass.Secret)
	callInfo.RequestHeader().Set(transport.JobHeader, pass.Job.String())
	return ctx
}

// classify tells a refusal, which is final, from every other failure, which it marks as job.ErrAway.
// A refused login is marked as Unauthorized. The result's message lacks the error's code.
func classify(err error) error {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return errors.WithType(err, job.ErrAway)
	}
	plain := errors.New(failure.Message())
	if controllerAnswered := connect.IsWireError(err); !controllerAnswered {
		return errors.WithType(plain, job.ErrAway)
	}

	switch failure.Code() {
	case connect.CodeUnauthenticated, connect.CodePermissionDenied:
		return errors.WithType(plain, errors.Unauthorized)
	case connect.CodeInvalidArgument, connect.CodeFailedPrecondition:
		return plain
	case connect.CodeResourceExhausted:
		// The message is larger than the controller takes.
		return plain
	default:
		// This includes internal errors: a controller whose disk is full may take a state later.
		return errors.WithType(plain, job.ErrAway)
	}
}
