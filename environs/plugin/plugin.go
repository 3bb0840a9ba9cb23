// Package plugin is the type of cloud that any program can be. Croft runs the
// program with a verb, one JSON object on its input, and reads one from its output.
//
// It is not offered to other programs.
package plugin

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// Provider is the type "plugin".
type Provider struct{}

const (
	programSetting    = "program"
	zonesSetting      = "zones"
	idempotentSetting = "idempotent"
)

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: "plugin", OpenSettings: true, Settings: []environs.Setting{
		{Name: programSetting, Doc: "the program that is the cloud", Required: true, Fixed: true, Refers: environs.Program},
		{Name: zonesSetting, Doc: "its zones, with commas"},
		{Name: idempotentSetting, Doc: "true if a start with a used token returns the same instance", Default: "false"},
	}}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	b := &broker{owner: params.Owner, logger: params.Logger}
	if err := b.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return b, nil
}

type broker struct {
	owner   instance.Tags
	logger  loggo.Logger
	program atomic.Pointer[program]
}

func (b *broker) SetConfig(config environs.Config) (err error) {
	p := &program{
		path: config.Settings[programSetting], secrets: config.Secrets, plainKeys: config.PlainKeys, logger: b.logger,
		header: header{
			Protocol: protocolVersion, Controller: b.owner[instance.TagController], Model: cmp.Or(b.owner[instance.TagModel], noModel),
			Settings: map[string]string{},
		},
	}
	if zones := config.Settings[zonesSetting]; zones != "" {
		if p.zones, err = constraints.ParseNames("zone", zones); err != nil {
			return errors.Annotate(err, "bad setting zones")
		}
	}
	if value := config.Settings[idempotentSetting]; value != "" {
		if p.idempotent, err = strconv.ParseBool(value); err != nil {
			return errors.Errorf("bad setting idempotent: %q is not true or false", value)
		}
	}
	maps.Copy(p.header.Settings, config.Settings)
	for _, own := range []string{programSetting, zonesSetting, idempotentSetting} {
		delete(p.header.Settings, own)
	}
	b.program.Store(p)
	return nil
}

func (b *broker) HonoursTokens() bool {
	return b.program.Load().idempotent
}

func (b *broker) Zones(context.Context) ([]string, error) {
	return b.program.Load().zones, nil
}

func (b *broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	p := b.program.Load()
	reply, err := p.run(ctx, "start", newStartRequest(p.header, params), params.Agent.JoinSecret)
	if err != nil {
		return instance.Instance{}, err
	}
	return parseStartReply(reply)
}

func (b *broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	p := b.program.Load()
	_, err := p.run(ctx, "destroy", destroyRequest{header: p.header, IDs: ids})
	return err
}

func (b *broker) Instances(ctx context.Context) ([]instance.Instance, error) {
	p := b.program.Load()
	reply, err := p.run(ctx, "list", p.header)
	if err != nil {
		return nil, err
	}
	return parseListReply(reply)
}

// Verify implements environs.Verifier.
func (b *broker) Verify(ctx context.Context) error {
	_, err := b.Instances(ctx)
	return errors.Annotate(err, "cannot list its instances")
}
