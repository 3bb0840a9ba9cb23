package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
)

// openings are what an instance's private network may reach on its host.
type openings struct {
	// NameServers are those that the instance has been told.
	NameServers []privatenet.Endpoint `json:"name-servers"`

	Controller []opening `json:"controller"`
	Allowed    []opening `json:"allowed"`
}

// An opening is a HOST:PORT, with the endpoints that it had when the instance was made.
type opening struct {
	Address   string                `json:"address"`
	Endpoints []privatenet.Endpoint `json:"endpoints"`
}

// openingsFile is outside all that the instance can write, so the instance cannot open more.
func (inst Instance) openingsFile() string { return filepath.Join(inst.Dir, "open.json") }

// RecordOpenings stores what is open to a new instance, and returns the addresses at which its agent is to
// dial the controller. A name that the host's own /etc/hosts leads to loopback may lead elsewhere in the
// instance, so the agent is given that loopback address too.
func (inst Instance) RecordOpenings(
	ctx context.Context, controller []string, dns privatenet.ResolvConf, allowed []string,
) ([]string, error) {
	recorded := openings{NameServers: dns.Endpoints()}
	toDial := slices.Clone(controller)
	isReachable := len(controller) == 0
	for _, address := range controller {
		// Not every address of a controller works from every host.
		endpoints, _ := privatenet.Resolve(ctx, address, privatenet.TCP)
		recorded.Controller = append(recorded.Controller, opening{Address: address, Endpoints: endpoints})
		toDial = appendLoopbackAddresses(toDial, endpoints)
		isReachable = isReachable || len(endpoints) > 0
	}
	if !isReachable {
		return nil, errors.Errorf("a private network needs an IPv4 address of the controller, and %s gives none", text.Join(controller))
	}

	for _, address := range allowed {
		endpoints, err := privatenet.ResolveAllowed(ctx, address)
		if err != nil {
			return nil, err
		}
		recorded.Allowed = append(recorded.Allowed, opening{Address: address, Endpoints: endpoints})
	}
	return toDial, durable.WriteJSON(inst.openingsFile(), recorded)
}

func appendLoopbackAddresses(addresses []string, endpoints []privatenet.Endpoint) []string {
	for _, endpoint := range endpoints {
		literal := endpoint.Address.String()
		if endpoint.Address.Addr().IsLoopback() && !slices.Contains(addresses, literal) {
			addresses = append(addresses, literal)
		}
	}
	return addresses
}

// HasOpenings reports whether RecordOpenings has been called for the instance.
func (inst Instance) HasOpenings() bool {
	_, err := os.Stat(inst.openingsFile())
	return err == nil
}

// OpenEndpoints lists what is open to an instance now.
func (inst Instance) OpenEndpoints(ctx context.Context) ([]privatenet.Endpoint, error) {
	var recorded openings
	if err := durable.ReadJSON(inst.openingsFile(), &recorded); err != nil {
		return nil, err
	}
	open := recorded.NameServers
	for _, controller := range recorded.Controller {
		open = append(open, controller.current(ctx, privatenet.TCP)...)
	}
	for _, allowed := range recorded.Allowed {
		open = append(open, allowed.current(ctx, privatenet.TCP, privatenet.UDP)...)
	}
	return open, nil
}

// current looks the address up again. A name that is gone, or a resolver that is not up yet, must not keep
// a machine from booting.
func (o opening) current(ctx context.Context, protocols ...privatenet.Protocol) []privatenet.Endpoint {
	endpoints, err := privatenet.Resolve(ctx, o.Address, protocols...)
	if err != nil {
		return o.Endpoints
	}
	return endpoints
}
