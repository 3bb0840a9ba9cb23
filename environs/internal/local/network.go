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

// controllerFile has the addresses of the controller of an instance with a private network. It is
// outside all that the instance can write, so the instance cannot open more.
func (inst Instance) controllerFile() string { return filepath.Join(inst.Dir, "controller.json") }

// RecordController stores the addresses of a new instance's controller, and returns those that its agent
// is to dial. A name that the host's own /etc/hosts leads to loopback may lead elsewhere in the
// instance, so the agent is given that loopback address too.
func (inst Instance) RecordController(ctx context.Context, controller []string) ([]string, error) {
	addresses := slices.Clone(controller)
	for _, endpoint := range privatenet.ResolveServers(ctx, controller) {
		literal := endpoint.Address.String()
		if endpoint.Address.Addr().IsLoopback() && !slices.Contains(addresses, literal) {
			addresses = append(addresses, literal)
		}
	}
	return addresses, durable.WriteJSON(inst.controllerFile(), addresses)
}

// HasRecordedController reports whether RecordController has been called for the instance.
func (inst Instance) HasRecordedController() bool {
	_, err := os.Stat(inst.controllerFile())
	return err == nil
}

// OpenEndpoints lists what an instance's private network may reach on the host: its name servers, its
// controller, and the allowed HOST:PORT pairs.
func (inst Instance) OpenEndpoints(ctx context.Context, dns privatenet.ResolvConf, allowed []string) ([]privatenet.Endpoint, error) {
	var controller []string
	if err := durable.ReadJSON(inst.controllerFile(), &controller); err != nil {
		return nil, err
	}
	toController := privatenet.ResolveServers(ctx, controller)
	if len(toController) == 0 && len(controller) > 0 {
		return nil, errors.Errorf("a private network needs an IPv4 address of the controller, and %s gives none", text.Join(controller))
	}

	toAllowed, err := privatenet.ResolveAllowed(ctx, allowed)
	if err != nil {
		return nil, err
	}
	return slices.Concat(dns.Endpoints(), toController, toAllowed), nil
}
