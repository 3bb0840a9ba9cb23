package agentclient

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchSelf watches all that Self returns.
func (c *Connection) WatchSelf() watcher.Notify {
	return c.feeds.watch((*croftv1.AttendResponse).GetSelfChanged)
}

// Self returns the agent's machine.
func (c *Connection) Self(ctx context.Context) (provision.Self, error) {
	response, err := call(ctx, c, c.client.GetSelf, &croftv1.GetSelfRequest{})
	if err != nil {
		return provision.Self{}, err
	}
	return wire.DecodeSelf(response)
}

// Kit returns the machine's recipe, with the keys of its credentials.
func (c *Connection) Kit(ctx context.Context, withFiles bool) (work.Kit, error) {
	response, err := call(ctx, c, c.client.GetKit, &croftv1.GetKitRequest{WithFiles: withFiles})
	return work.Kit{
		Recipe: wire.DecodeRecipe(response.GetRecipe()), Secrets: response.GetSecrets(), SetupSecrets: response.GetSetupSecrets(),
		Withheld: response.GetWithheld(), Masked: response.GetMasked(),
	}, err
}

// Report records what the agent says of its machine.
func (c *Connection) Report(ctx context.Context, r inventory.Report) error {
	_, err := call(ctx, c, c.client.SetStatus, &croftv1.SetStatusRequest{
		Version: r.Version, Status: string(r.Status), Message: r.Message, Run: wire.EncodeRun(r.Run), Busy: r.Busy, WasBusy: r.WasBusy,
	})
	return err
}

// AppendLog adds lines to the machine's log.
func (c *Connection) AppendLog(ctx context.Context, lines []work.Line) error {
	_, err := call(ctx, c, c.client.AppendLog, &croftv1.AppendLogRequest{Lines: wire.Each(lines, func(l work.Line) *croftv1.AppendLogRequest_Line {
		return &croftv1.AppendLogRequest_Line{Line: wire.EncodeLogLine(l), Number: l.Number}
	})})
	return err
}

// SetStopped marks a dying machine dead, unless it still has containers.
func (c *Connection) SetStopped(ctx context.Context) error {
	_, err := call(ctx, c, c.client.SetStopped, &croftv1.SetStoppedRequest{})
	return err
}

// WatchSettings watches all that Kit and Info return.
func (c *Connection) WatchSettings() watcher.Notify {
	return c.feeds.watch((*croftv1.AttendResponse).GetSettingsChanged)
}

// Info returns the agent's model.
func (c *Connection) Info(ctx context.Context) (inventory.Model, error) {
	settings, err := c.Provisioner("").Settings(ctx)
	return settings.Model, err
}

// Provisioner is the backend of the provisioner for one type of container.
type Provisioner struct {
	conn *Connection
	kind machine.ContainerType
}

// Provisioner returns the backend for the machine's containers of a type.
func (c *Connection) Provisioner(kind machine.ContainerType) *Provisioner {
	return &Provisioner{conn: c, kind: kind}
}

// WatchSettings watches all that Settings returns.
func (p *Provisioner) WatchSettings() watcher.Notify {
	return p.conn.WatchSettings()
}

// Settings returns what the provisioner follows.
func (p *Provisioner) Settings(ctx context.Context) (provision.Settings, error) {
	response, err := call(ctx, p.conn, p.conn.client.GetSettings, &croftv1.GetSettingsRequest{ContainerType: string(p.kind)})
	if err != nil {
		return provision.Settings{}, err
	}
	in := response.GetModel()
	m := inventory.Model{
		UUID: model.UUID(in.GetUuid()), Name: in.GetName(), Life: machine.Life(in.GetLife()),
		Paused: response.GetPaused(), Values: wire.DecodeValues(response.GetConfig()),
	}
	m.Config, err = m.Values.Parse()
	return provision.Settings{ControllerUUID: in.GetControllerUuid(), Model: m, SweepRequest: response.GetSweepRequest()}, errors.Trace(err)
}

// WatchMachines watches the containers.
func (p *Provisioner) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	feed := p.conn.feeds.watchContainers(p.kind)
	response, err := call(ctx, p.conn, p.conn.client.ListContainers, &croftv1.ListContainersRequest{ContainerType: string(p.kind)})
	if err != nil {
		_ = worker.Stop(feed)
		return nil, err
	}
	feed.SendAll(text.As[machine.ID](response.GetContainers())...)
	return feed, nil
}

// Machines returns those of the containers that exist.
func (p *Provisioner) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	response, err := call(ctx, p.conn, p.conn.client.GetContainers,
		&croftv1.GetContainersRequest{ContainerType: string(p.kind), Containers: text.Strings(ids)})
	if err != nil {
		return nil, err
	}
	return wire.Each(response.GetContainers(), wire.DecodeRecord), nil
}

// Commit has the controller judge changes.
func (p *Provisioner) Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error) {
	encoded, err := wire.TryEach(changes, wire.EncodeChange)
	if err != nil {
		return nil, err
	}
	response, err := call(ctx, p.conn, p.conn.client.Commit, &croftv1.CommitRequest{ContainerType: string(p.kind), Changes: encoded})
	if err != nil {
		return nil, err
	}
	if len(response.GetResults()) != len(changes) {
		return nil, errors.Errorf("the controller answered %d of %d changes", len(response.GetResults()), len(changes))
	}
	results := wire.Each(response.GetResults(), wire.DecodeResult)
	for _, r := range results {
		if r.Params != nil {
			// A container reaches the controller as its host does.
			r.Params.Agent.Controller.Addresses, r.Params.Agent.Proxy = p.conn.http.Addresses(), p.conn.config.Agent.Proxy
		}
	}
	return results, nil
}
