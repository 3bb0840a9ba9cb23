package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/juju/errors"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/internal/privatenet"
)

// Run is the body of a gateway's process, as privatenet.Gateway starts it. It returns when the machine
// has ended. It does not stop for a signal that can be caught, since a job that is told to stop still
// needs its network.
func Run(input io.Reader) error {
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM)

	var order privatenet.GatewayOrder
	if err := json.NewDecoder(input).Decode(&order); err != nil {
		return errors.Annotate(err, "the input does not describe a network")
	}
	if order.InNamespace {
		return serveNamespace(order)
	}
	return serveVirtualMachine(order.Config)
}

func serveVirtualMachine(config privatenet.Config) error {
	link, err := newStreamLink(privatenet.MachineDescriptor)
	if err != nil {
		return err
	}
	gateway, err := newGateway(link, newPolicy(config))
	if err != nil {
		return err
	}
	if err := announce(privatenet.GatewayReport{}); err != nil {
		return err
	}
	return gateway.serve()
}

func serveNamespace(order privatenet.GatewayOrder) error {
	namespace := netns.NsHandle(privatenet.MachineDescriptor)
	if order.EnablePing {
		_ = privatenet.InNamespace(namespace, privatenet.EnablePing) // All else works without it.
	}
	serve, report, err := connectNamespace(namespace, order.Config)
	if err != nil {
		return err
	}
	if err := announce(report); err != nil {
		return err
	}

	ended := make(chan error, 2)
	go func() { ended <- serve() }()
	go func() { ended <- awaitExit(privatenet.ProcessDescriptor) }()
	return <-ended
}

// connectNamespace gives a namespace as much of a network as the kernel allows.
func connectNamespace(namespace netns.NsHandle, config privatenet.Config) (serve func() error, _ privatenet.GatewayReport, _ error) {
	link, err := newPacketLink(namespace, config)
	if errors.Is(err, errNoLink) {
		shortfall := fmt.Sprintf("it reaches only its controller and what allow names, since %v; "+
			"install the kernel's modules veth and af_packet", err)
		relay, err := newRelay(namespace, config.Open)
		return relay.serve, privatenet.GatewayReport{Shortfall: shortfall}, err
	}
	if err != nil {
		return nil, privatenet.GatewayReport{}, err
	}
	gateway, err := newGateway(link, newPolicy(config))
	return gateway.serve, privatenet.GatewayReport{}, err
}

// announce prints the report, and then moves the output to the log. Whoever has started the process
// reads the output to its end.
func announce(report privatenet.GatewayReport) error {
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		return errors.Trace(err)
	}
	for _, output := range []int{unix.Stdout, unix.Stderr} {
		if err := unix.Dup3(privatenet.LogDescriptor, output, 0); err != nil {
			return errors.Trace(err)
		}
	}
	if report.Shortfall != "" {
		fmt.Println("private network:", report.Shortfall)
	}
	return nil
}

// awaitExit waits for the end of the process that a descriptor refers to.
func awaitExit(process int32) error {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: process, Events: unix.POLLIN}}, -1)
		if !errors.Is(err, unix.EINTR) {
			return errors.Trace(err)
		}
	}
}
