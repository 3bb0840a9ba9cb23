package agentclient

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/text"
)

// maxPendingReports is how many requests for a report can wait to be answered.
const maxPendingReports = 16

// attendStream is the agent's one standing stream. It carries the events of all the agent's
// watchers, and shows the controller that the agent is there.
type attendStream = connect.BidiStreamForClientSimple[croftv1.AttendRequest, croftv1.AttendResponse]

// runStream holds the standing stream until it fails. It always returns an error.
func (c *Connection) runStream(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := c.client.Attend(ctx)
	if err != nil {
		return errors.Trace(err)
	}

	reportIDs := make(chan uint64, maxPendingReports)
	group.Go(func() error { return c.receiveEvents(stream, reportIDs) })
	group.Go(func() error {
		c.sendHeartbeatsAndReports(ctx, stream, reportIDs)
		return nil // When a send fails, it is the receiver that learns why.
	})
	return group.Wait()
}

// receiveEvents hands each event to the watchers, and each request for a report to the sender.
func (c *Connection) receiveEvents(stream *attendStream, reportIDs chan<- uint64) error {
	defer func() { _ = stream.CloseResponse() }()
	for {
		event, err := stream.Receive()
		if err != nil {
			return errors.Trace(err)
		}

		if addresses := event.GetAddresses(); len(addresses) > 0 {
			c.updateAddresses(addresses)
		}
		if wasConnected := c.markConnected(); !wasConnected {
			c.config.Logger.Infof("connected to the controller")
		}
		c.watchers.deliver(event)

		if id := event.GetReportId(); id != 0 {
			select {
			case reportIDs <- id:
			default: // Events must not wait for the sender. The user who asked gets a timeout.
			}
		}
	}
}

// sendHeartbeatsAndReports returns when ctx ends, or when a send fails.
func (c *Connection) sendHeartbeatsAndReports(ctx context.Context, stream *attendStream, reportIDs <-chan uint64) {
	defer func() { _ = stream.CloseRequest() }()
	ticker := time.NewTicker(transport.HeartbeatInterval)
	defer ticker.Stop()

	// An empty message is a heartbeat. The first is sent at once, and opens the stream.
	message := &croftv1.AttendRequest{}
	for {
		if err := stream.Send(message); err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			message = &croftv1.AttendRequest{}
		case id := <-reportIDs:
			message = &croftv1.AttendRequest{ReportId: id, Report: wire.EncodeWorkerReport(c.config.Report())}
		}
	}
}

// updateAddresses takes the addresses that the controller gives for itself, and saves a change.
func (c *Connection) updateAddresses(given []string) {
	changed := c.http.UpdateAddresses(given)
	if !changed || c.config.AddressesChanged == nil {
		return
	}
	// These may have one more than was given: the address at which the controller answered.
	addresses := c.http.Addresses()
	c.config.Logger.Infof("the controller's addresses are now %s", text.Join(addresses))
	if err := c.config.AddressesChanged(addresses); err != nil {
		c.config.Logger.Warningf("cannot save the controller's addresses: %v", err)
	}
}
