package agentclient

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchSelf watches all that Self returns.
func (c *Connection) WatchSelf() watcher.Notify {
	return c.watchers.watchFlag((*croftv1.AttendResponse).GetSelfChanged)
}

// Self returns the agent's own machine, and what the agent is to do with it.
func (c *Connection) Self(ctx context.Context) (provision.Self, error) {
	response, err := call(ctx, c, c.client.GetSelf, &croftv1.GetSelfRequest{})
	if err != nil {
		return provision.Self{}, err
	}
	return wire.DecodeSelf(response)
}

// WatchSettings watches all that Kit and Info return.
func (c *Connection) WatchSettings() watcher.Notify {
	return c.watchers.watchFlag((*croftv1.AttendResponse).GetSettingsChanged)
}

// Kit returns the machine's recipe, with the values of the credentials that the recipe names.
func (c *Connection) Kit(ctx context.Context, withFiles bool) (work.Kit, error) {
	response, err := call(ctx, c, c.client.GetKit, &croftv1.GetKitRequest{WithFiles: withFiles})
	if err != nil {
		return work.Kit{}, err
	}
	return wire.DecodeKit(response), nil
}

// Info returns the agent's model.
func (c *Connection) Info(ctx context.Context) (inventory.Model, error) {
	// The model is the same for every type of container, so none is named.
	settings, err := c.Provisioner("").Settings(ctx)
	return settings.Model, err
}

// Report records what the agent says of its machine.
func (c *Connection) Report(ctx context.Context, report inventory.Report) error {
	_, err := call(ctx, c, c.client.SetStatus, wire.EncodeAgentReport(report))
	return err
}

// AppendLog adds lines to the machine's log.
func (c *Connection) AppendLog(ctx context.Context, lines []work.Line) error {
	request := &croftv1.AppendLogRequest{Lines: wire.Each(lines, wire.EncodeNumberedLogLine)}
	_, err := call(ctx, c, c.client.AppendLog, request)
	return err
}

// SetStopped marks a dying machine dead, unless it still has containers.
func (c *Connection) SetStopped(ctx context.Context) error {
	_, err := call(ctx, c, c.client.SetStopped, &croftv1.SetStoppedRequest{})
	return err
}
