package oci

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
)

// A container with a network of its own reaches the world, and of its host only what is opened to it:
// its controller, its name servers, and the addresses in the setting "allow". The host's kernel routes
// the network where this process has the rights for that. Elsewhere a gateway serves it.

// routedFile describes the container's network while the kernel routes that. It is outside all that the
// container can write, so the container cannot open more.
func routedFile(instanceDir string) string { return filepath.Join(instanceDir, "routed.json") }

// gatewayLockFile exists while a gateway should serve the container, and is locked while one does.
func gatewayLockFile(instanceDir string) string { return filepath.Join(instanceDir, "gateway.lock") }

// A connection is the outcome of connecting a container.
type connection struct {
	// addresses is empty behind a gateway, where every container has the same address.
	addresses []string

	// shortfall tells the user what the network lacks. It is usually "".
	shortfall string
}

// connect gives a running container its network. Until then its agent runs without one. That does no
// harm, since the agent does nothing until it has reached the controller.
func (r *runcRuntime) connect(ctx context.Context, inst local.Instance, console *os.File) (connection, error) {
	containerNetwork := networkOf(inst)
	if !containerNetwork.isOwn() {
		return connection{}, nil
	}
	config, err := containerNetwork.configFor(ctx, inst)
	if err != nil {
		return connection{}, err
	}
	pid, err := containerPID(inst)
	if err != nil {
		return connection{}, err
	}

	shouldRoute := privatenet.MayRoute() && !privatenet.HostResolvConf().NeedsGateway()
	if shouldRoute || containerNetwork.kind == bridgeNetwork {
		made, err := route(ctx, inst, pid, config)
		canUseGateway := errors.Is(err, privatenet.ErrCannotRoute) && containerNetwork.kind == privateNetwork
		if !canUseGateway {
			return made, err
		}
		if err := disconnect(ctx, inst); err != nil {
			return connection{}, err
		}
	}
	return r.startGateway(ctx, inst, pid, config, console)
}

func (r *runcRuntime) startGateway(
	ctx context.Context, inst local.Instance, pid int, config privatenet.Config, console *os.File,
) (connection, error) {
	program, err := r.agentBinary(launch.Here())
	if err != nil {
		return connection{}, errors.Trace(err)
	}
	gateway := privatenet.Gateway{Config: config, Program: program, Dir: inst.Dir, LockFile: gatewayLockFile(inst.Dir), Log: console}
	report, err := gateway.ServeNamespace(ctx, pid)
	return connection{shortfall: report.Shortfall}, err
}

// restartGateway replaces the gateway of a running container.
func (r *runcRuntime) restartGateway(ctx context.Context, inst local.Instance) error {
	config, err := networkOf(inst).configFor(ctx, inst)
	if err != nil {
		return err
	}
	pid, err := containerPID(inst)
	if err != nil {
		return err
	}
	console, err := os.OpenFile(inst.ConsolePath(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = console.Close() }()
	_, err = r.startGateway(ctx, inst, pid, config, console)
	return err
}

// configFor chooses a container's subnet, and lists what is opened to it. Host names are looked up now,
// at its boot.
func (n network) configFor(ctx context.Context, inst local.Instance) (privatenet.Config, error) {
	if wasMadeForCNI(inst) {
		// Its agent dials no loopback address, and all the others are open to it.
		return privatenet.Config{Subnet: cniBridgeOf(inst).subnet, Open: n.resolvConf().Endpoints()}, nil
	}
	subnet, err := n.chooseSubnet()
	if err != nil {
		return privatenet.Config{}, err
	}
	open, err := inst.OpenEndpoints(ctx)
	return privatenet.Config{Subnet: subnet, Open: open}, err
}

// route has the kernel route the network of a container's first process.
func route(ctx context.Context, inst local.Instance, pid int, config privatenet.Config) (connection, error) {
	routed := privatenet.Routed{Config: config, Owner: string(inst.ID), Class: privatenet.Alone}
	if networkOf(inst).kind == bridgeNetwork {
		routed.Class = privatenet.WithPeers
		routed.Peers = inst.Tags[instance.TagModel]
	}
	if wasMadeForCNI(inst) {
		routed.Class = privatenet.WithHost
	}
	if err := durable.WriteJSON(routedFile(inst.Dir), routed); err != nil {
		return connection{}, err
	}

	bridge := cniBridge{subnet: config.Subnet}
	if err := privatenet.JoinBridge(bridge.name()); err != nil {
		return connection{}, err
	}
	choice := privatenet.AddressChoice{IsLeased: bridge.hasLeased}
	if len(inst.Addresses) > 0 {
		choice.Previous, _ = netip.ParseAddr(inst.Addresses[0]) // It was recorded from such a value.
	}
	address, err := privatenet.Attach(ctx, pid, routed, choice)
	if err != nil {
		return connection{}, errors.Annotate(err, "cannot make the machine's network")
	}
	return connection{addresses: []string{address.String()}}, nil
}

// disconnect undoes connect, if that has been called. A gateway ends by itself with its container.
func disconnect(ctx context.Context, inst local.Instance) error {
	if err := leaveCNIBridge(ctx, inst); err != nil {
		return errors.Annotate(err, "cannot take the container off the bridge")
	}
	if err := os.RemoveAll(gatewayLockFile(inst.Dir)); err != nil {
		return errors.Trace(err)
	}
	if !pathExists(routedFile(inst.Dir)) {
		return nil
	}
	if err := privatenet.Detach(ctx, string(inst.ID)); err != nil {
		return errors.Annotate(err, "cannot remove the machine's network")
	}
	return errors.Trace(os.Remove(routedFile(inst.Dir)))
}

// mendGateways starts a new gateway for each running instance whose own has been killed.
func (e *environ) mendGateways(ctx context.Context, all []instance.Instance) {
	for _, listed := range all {
		if listed.Power != instance.On || !privatenet.GatewayHasEnded(gatewayLockFile(filepath.Join(e.dir, string(listed.ID)))) {
			continue
		}
		err := e.IfRunning(ctx, listed.ID, func(inst local.Instance) error { return e.runtime.restartGateway(ctx, inst) })
		if err != nil {
			e.logger.Warningf("the gateway of instance %s has ended, and cannot be started again: %v", listed.ID, err)
		}
	}
}

// mendRoutedNetworks installs the filter of the running instances again, in case it was flushed.
func mendRoutedNetworks(ctx context.Context, instancesDir string, all []instance.Instance) error {
	var networks []privatenet.Routed
	for _, inst := range all {
		var routed privatenet.Routed
		if err := durable.ReadJSON(routedFile(filepath.Join(instancesDir, string(inst.ID))), &routed); err == nil {
			networks = append(networks, routed)
		}
	}
	return privatenet.Mend(ctx, networks)
}
