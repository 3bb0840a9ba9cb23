// Package plugin is the type of cloud that any program can implement. For each call, Croft runs
// the program with a verb as its argument: start, destroy, list, stop or boot. The program reads one JSON
// object from its input, and prints one as its reply.
//
// docs/reference/plugins.md describes the protocol, protocol.go has its messages, and program.go runs the
// program. It is not offered to other programs.
package plugin

import (
	"cmp"
	"context"
	"strconv"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// Provider is the type "plugin".
type Provider struct{}

// The settings that Croft reads itself. All other settings are passed on to the program.
const (
	programSetting    = "program"
	zonesSetting      = "zones"
	idempotentSetting = "idempotent"
)

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:         "plugin",
		OpenSettings: true,
		Settings: []environs.Setting{
			{
				Name:     programSetting,
				Doc:      "the program that is the cloud",
				Required: true,
				Fixed:    true,
				Refers:   environs.Program,
			},
			{Name: zonesSetting, Doc: "its zones, with commas"},
			{
				Name:    idempotentSetting,
				Doc:     "true if a start with a used token returns the same instance",
				Default: "false",
			},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{owner: params.Owner, logger: params.Logger}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ is the broker for one owner's instances.
type environ struct {
	owner  instance.Tags
	logger loggo.Logger

	// cloud is replaced as a whole when the config changes, so each call works with one config.
	cloud atomic.Pointer[cloud]
}

// A cloud is one version of the cloud's config, parsed.
type cloud struct {
	program    program
	header     requestHeader
	zones      []string
	idempotent bool
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	var zones []string
	if list := config.Settings[zonesSetting]; list != "" {
		var err error
		zones, err = constraints.ParseNames("zone", list)
		if err != nil {
			return errors.Annotate(err, "bad setting zones")
		}
	}
	idempotent, err := strconv.ParseBool(cmp.Or(config.Settings[idempotentSetting], "false"))
	if err != nil {
		return errors.Errorf("bad setting idempotent: %q is not true or false", config.Settings[idempotentSetting])
	}

	e.cloud.Store(&cloud{
		program: program{
			path:      config.Settings[programSetting],
			secrets:   config.Secrets,
			plainKeys: config.PlainKeys,
			logger:    e.logger,
		},
		header: requestHeader{
			Protocol:   protocolVersion,
			Controller: e.owner[instance.TagController],
			Model:      cmp.Or(e.owner[instance.TagModel], noModel),
			Settings:   settingsForProgram(config.Settings),
		},
		zones:      zones,
		idempotent: idempotent,
	})
	return nil
}

// settingsForProgram leaves out the settings that Croft reads itself. The result is never nil,
// so a request has an object there and not null.
func settingsForProgram(settings model.Settings) map[string]string {
	passedOn := map[string]string{}
	for name, value := range settings {
		if name != programSetting && name != zonesSetting && name != idempotentSetting {
			passedOn[name] = value
		}
	}
	return passedOn
}

// HonoursTokens implements environs.Idempotent.
func (e *environ) HonoursTokens() bool {
	return e.cloud.Load().idempotent
}

// Zones implements environs.Zoned.
func (e *environ) Zones(context.Context) ([]string, error) {
	return e.cloud.Load().zones, nil
}

// StartInstance implements environs.InstanceBroker.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	c := e.cloud.Load()
	reply, err := c.program.run(ctx, startVerb, newStartRequest(c.header, params), params.Agent.JoinSecret)
	if err != nil {
		return instance.Instance{}, err
	}
	return parseStartReply(reply)
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	c := e.cloud.Load()
	_, err := c.program.run(ctx, destroyVerb, destroyRequest{requestHeader: c.header, IDs: ids})
	return err
}

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	c := e.cloud.Load()
	reply, err := c.program.run(ctx, listVerb, c.header)
	if err != nil {
		return nil, err
	}
	return parseListReply(reply)
}

// CheckPower implements environs.PowerSwitch. Only a call shows whether the program has the verbs.
func (*environ) CheckPower() error { return nil }

// PowerOff implements environs.PowerSwitch.
func (e *environ) PowerOff(ctx context.Context, id instance.ID) error {
	return e.setPower(ctx, stopVerb, id)
}

// PowerOn implements environs.PowerSwitch.
func (e *environ) PowerOn(ctx context.Context, id instance.ID) error {
	return e.setPower(ctx, bootVerb, id)
}

func (e *environ) setPower(ctx context.Context, action verb, id instance.ID) error {
	c := e.cloud.Load()
	_, err := c.program.run(ctx, action, powerRequest{requestHeader: c.header, ID: id})
	return err
}

// Verify implements environs.Verifier. A list is the only call that changes nothing.
func (e *environ) Verify(ctx context.Context) error {
	_, err := e.Instances(ctx)
	return errors.Annotate(err, "cannot list its instances")
}
