// Package lxd is the cloud and container type whose instance is an LXD container.
//
// A cloud is one of three things: a single LXD, which has no zones; an LXD cluster, whose members
// are the zones; or several standalone servers, each of which is a zone. As a container type, the
// package uses the LXD of the machine that hosts the containers. Begin reading at StartInstance,
// in start.go.
//
// It is not offered to other programs.
package lxd

import (
	"context"
	"maps"
	"slices"
	"strings"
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
		Type:            "lxd",
		Containers:      true,
		LimitsProcesses: true,
		OnHost:          func(settings model.Settings) bool { return !hasHTTPSEndpoint(settings) },
		Remote:          hasHTTPSEndpoint,
		Settings: []environs.Setting{
			{
				Name:    "endpoint",
				Doc:     "https://HOST:PORT, or the path of a socket",
				Default: "this host's socket",
				Fixed:   true,
			},
			{Name: "servers", Doc: "standalone servers, each a zone, as in a=ENDPOINT,b=ENDPOINT"},
			{Name: "project", Doc: "the project of the instances", Default: "default", Fixed: true},
			{Name: "profiles", Doc: "their profiles, with commas", Default: "default", Overridable: true},
			{
				Name:        "image-server",
				Doc:         "the URL for a base that is no local alias; {stream} in it follows image-stream",
				Default:     "Canonical's",
				Overridable: true,
			},
			{Name: "image-protocol", Doc: "simplestreams or lxd", Default: "simplestreams", Overridable: true},
		},
	}
}

// hasHTTPSEndpoint reports whether any of a cloud's servers is reached over the network, and not
// through a socket on this host.
func hasHTTPSEndpoint(settings model.Settings) bool {
	return strings.Contains(settings["endpoint"], "https://") || strings.Contains(settings["servers"], "https://")
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	owner := machine.Owner(params.Owner[instance.TagOwner])
	e := &environ{agentBinary: params.AgentBinary, forMachine: owner.Host() != "", dir: params.Dir}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ is the broker for one owner's instances.
type environ struct {
	agentBinary func(launch.Platform) (string, error)

	// forMachine is set if the environ runs the containers of a machine, and not the instances of
	// a cloud. Croft may then set up the machine's LXD, which it never does to a cloud's.
	forMachine bool

	// dir holds no files. That it exists tells a machine's agent that there may be LXD containers
	// to destroy when the agent is uninstalled.
	dir string

	abandoned abandonedCreations

	// cloud is replaced as a whole when the config changes.
	cloud atomic.Pointer[cloud]
}

// A cloud is one version of the cloud's settings and credential, with the servers that they name.
type cloud struct {
	settings model.Settings
	secrets  model.Secrets

	// servers has either one server without a name, or the named servers of the setting "servers".
	servers []*server
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	if current := e.cloud.Load(); current != nil && current.hasConfig(config) {
		// Keeping the servers keeps their connections.
		return nil
	}
	if _, err := parseMachineOptions(config.Settings); err != nil {
		return err
	}
	servers, err := parseServers(config.Settings, config.Secrets)
	if err != nil {
		return err
	}
	e.cloud.Store(&cloud{settings: config.Settings, secrets: config.Secrets, servers: servers})
	return nil
}

func (c *cloud) hasConfig(config environs.Config) bool {
	return maps.Equal(c.settings, config.Settings) && maps.Equal(c.secrets, config.Secrets)
}

// serversAreZones reports whether the cloud consists of named standalone servers.
func (c *cloud) serversAreZones() bool { return c.servers[0].name != "" }

// serverNamed returns the server that a zone, or the first part of an instance's id, names. A
// cloud whose one server has no name returns that server for any name.
func (c *cloud) serverNamed(name string) (*server, error) {
	if !c.serversAreZones() {
		return c.servers[0], nil
	}
	for _, s := range c.servers {
		if s.name == name {
			return s, nil
		}
	}
	return nil, errors.Errorf("the cloud has no server %q; name it in the setting servers", name)
}

// confineToServer removes the kind from a server's error, if the cloud has other servers too. One
// server that refuses the credential must not suspend the whole cloud.
func (c *cloud) confineToServer(err error) error {
	if err == nil || len(c.servers) == 1 {
		return err
	}
	return &environs.Error{Kind: environs.Unclassified, Err: err}
}

// HonoursTokens implements environs.Idempotent. The token is part of the container's name.
func (*environ) HonoursTokens() bool { return true }

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	const minMem = 64 * constraints.MiB
	wanted := spec.Constraints
	if len(wanted.InstanceTypes) > 0 {
		return errors.New("there are no instance types here; use cores and mem")
	}
	if wanted.Mem != 0 && wanted.Mem < minMem {
		return errors.Errorf("mem=%v is too little for a system and its agent; give at least %v", wanted.Mem, minMem)
	}
	_, err := parseMachineOptions(model.Settings(spec.Settings))
	return err
}

// Zones implements environs.Zoned.
func (e *environ) Zones(ctx context.Context) ([]string, error) {
	c := e.cloud.Load()
	if c.serversAreZones() {
		var names []string
		for _, s := range c.servers {
			names = append(names, s.name)
		}
		return names, nil
	}
	if e.forMachine {
		// A machine's containers stay on that machine, even if its LXD is part of a cluster.
		return nil, nil
	}

	conn, err := c.servers[0].connect(ctx)
	if err != nil {
		return nil, err
	}
	if !conn.isCluster() {
		return nil, nil
	}
	members, err := conn.GetClusterMemberNames()
	if err != nil {
		return nil, classify(err)
	}
	slices.Sort(members)
	return members, nil
}

// Verify implements environs.Verifier.
func (e *environ) Verify(ctx context.Context) error {
	c := e.cloud.Load()
	options, err := parseMachineOptions(c.settings)
	if err != nil {
		return err
	}
	for _, s := range c.servers {
		if err := s.verify(ctx, options.profiles); err != nil {
			return s.annotate(err)
		}
	}
	return nil
}

// verify checks that the server accepts the client, and that the profiles exist and have a disk.
func (s *server) verify(ctx context.Context, profiles []string) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	if s.name != "" && conn.isCluster() {
		return errors.New("it is a member of a cluster; name it as the endpoint, and the members are the zones")
	}
	merged, err := conn.mergeProfiles(profiles)
	if err != nil {
		return err
	}
	return merged.checkHasRootDisk()
}
