// Package lxd is the cloud and container type whose instance is an LXD container.
//
// It is not offered to other programs.
package lxd

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// Provider is the type "lxd".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type: "lxd", Containers: true,
		OnHost: func(s model.Settings) bool { return !strings.Contains(s["endpoint"]+s["servers"], "https://") },
		Remote: func(s model.Settings) bool { return strings.Contains(s["endpoint"]+s["servers"], "https://") },
		Settings: []environs.Setting{
			{Name: "endpoint", Doc: "https://HOST:PORT, or the path of a socket", Default: "this host's socket", Fixed: true},
			{Name: "servers", Doc: "standalone servers, each a zone, as in a=ENDPOINT,b=ENDPOINT"},
			{Name: "project", Doc: "the project of the instances", Default: "default", Fixed: true},
			{Name: "profiles", Doc: "their profiles, with commas", Default: "default", Overridable: true},
			{Name: "image-server", Doc: "the URL for a base that is no local alias; {stream} in it follows image-stream", Default: "Canonical's", Overridable: true},
			{Name: "image-protocol", Doc: "simplestreams or lxd", Default: "simplestreams", Overridable: true},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{agentBinary: params.AgentBinary, dir: params.Dir, onHost: machine.Owner(params.Owner[instance.TagOwner]).Host() != ""}
	return e, e.SetConfig(params.Config)
}

type environ struct {
	agentBinary func(launch.Platform) (string, error)

	// onHost is set for a machine's containers. Its LXD is Croft's to set up.
	onHost bool
	dir    string

	// abandoned has the instance.Instance, by id, of each creation that outlived its call.
	// LXD lists none of them until it has the image.
	abandoned sync.Map

	cloud atomic.Pointer[cloud]
}

// A cloud is one set of settings and secrets.
type cloud struct {
	settings model.Settings
	secrets  model.Secrets

	// servers is one without a name, or several that are zones.
	servers []*server
}

func (e *environ) SetConfig(config environs.Config) (err error) {
	if old := e.cloud.Load(); old != nil && maps.Equal(old.settings, config.Settings) && maps.Equal(old.secrets, config.Secrets) {
		return nil
	}
	c := &cloud{settings: config.Settings, secrets: config.Secrets}
	if _, err := parseOptions(c.settings); err != nil {
		return err
	}
	if c.servers, err = parseServers(c.settings, c.secrets); err != nil {
		return err
	}
	e.cloud.Store(c)
	return nil
}

func (c *cloud) zoned() bool { return c.servers[0].name != "" }

// isolate keeps the refusal of one server of several from suspending the whole cloud.
func (c *cloud) isolate(err error) error {
	if err == nil || len(c.servers) == 1 {
		return err
	}
	return &environs.Error{Err: err}
}

// find returns the server that a zone or an instance's id names.
func (c *cloud) find(name string) (*server, error) {
	if !c.zoned() {
		return c.servers[0], nil
	}
	if i := slices.IndexFunc(c.servers, func(s *server) bool { return s.name == name }); i >= 0 {
		return c.servers[i], nil
	}
	return nil, errors.Errorf("the cloud has no server %q; name it in the setting servers", name)
}

// HonoursTokens implements environs.Idempotent: the token is in the instance's name.
func (*environ) HonoursTokens() bool { return true }

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	const leastMem = 64 * constraints.MiB
	switch c := spec.Constraints; {
	case len(c.InstanceTypes) > 0:
		return errors.New("there are no instance types here; use cores and mem")
	case c.Mem != 0 && c.Mem < leastMem:
		return errors.Errorf("mem=%v is too little for a system and its agent; give at least %v", c.Mem, leastMem)
	}
	_, err := parseOptions(model.Settings(spec.Settings))
	return err
}

// Zones implements environs.Zoned.
func (e *environ) Zones(ctx context.Context) (zones []string, err error) {
	c := e.cloud.Load()
	if c.zoned() {
		for _, s := range c.servers {
			zones = append(zones, s.name)
		}
		return zones, nil
	}
	if e.onHost {
		return nil, nil
	}
	conn, err := c.servers[0].connect(ctx)
	if err != nil || !conn.clustered() {
		return nil, err
	}
	zones, err = conn.GetClusterMemberNames()
	return slices.Sorted(slices.Values(zones)), classify(err)
}

// Verify implements environs.Verifier.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	o, err := parseOptions(c.settings)
	for i := 0; i < len(c.servers) && err == nil; i++ {
		err = c.servers[i].blame(c.servers[i].verify(ctx, o))
	}
	return err
}

func (s *server) verify(ctx context.Context, o options) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	if s.name != "" && conn.clustered() {
		return errors.New("it is a member of a cluster; name it as the endpoint, and the members are the zones")
	}
	inherited, err := conn.inherit(o.profiles)
	if err != nil {
		return err
	}
	return inherited.checkRoot()
}
