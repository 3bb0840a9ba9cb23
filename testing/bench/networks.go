package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

const (
	networkRounds = 3

	// sinkAddress is in the world that the script testing/scripts/world makes.
	sinkAddress = "198.51.100.2:9"

	sentMebibytes = 4096
)

// measurePrivateStarts starts a hundred machines with the defaults, and a hundred on the host's network.
func measurePrivateStarts(ctx context.Context, in *installation) (comparison, error) {
	if err := in.upOnIsland(ctx); err != nil {
		return comparison{}, err
	}
	timeHundred := func(flags ...string) (time.Duration, error) {
		took, err := in.timeCroft(ctx, append([]string{"machine", "add", "--wait", "-n", strconv.Itoa(hundred)}, flags...)...)
		if err != nil {
			return 0, err
		}
		return took, in.removeMachinesExcept(ctx)
	}
	return medianOfRounds(networkRounds, func() (comparison, error) {
		private, err := timeHundred()
		if err != nil {
			return comparison{}, err
		}
		onHost, err := timeHundred("--setting", "network=host")
		return comparison{measured: private, baseline: onHost}, err
	})
}

// upOnIsland starts the controller on an island that has a world beyond it.
func (in *installation) upOnIsland(ctx context.Context) error {
	if err := need("oci", "root", "ip", "busybox", "dnsmasq"); err != nil {
		return err
	}
	if err := in.moveToIsland(); err != nil {
		return err
	}
	if err := in.run(ctx, parts.Script("world")); err != nil {
		return err
	}
	return in.up(ctx)
}

// benchmarkThroughput sends one TCP stream into the world from each kind of network, in turns.
func benchmarkThroughput(ctx context.Context) ([]row, error) {
	in, err := newInstallation(ctx)
	if err != nil {
		return nil, err
	}
	defer in.close(ctx)
	if err := in.upOnIsland(ctx); err != nil {
		return nil, err
	}
	if err := in.startSink(ctx); err != nil {
		return nil, err
	}

	// A machine on the host's network has no right to route, so its container gets a gateway.
	const routed, onHost, behindGateway = "0", "1", "1/oci/0"
	err = in.croftEach(ctx,
		[]string{"machine", "add", "--wait"},
		[]string{"machine", "add", "--wait", "--setting", "network=host"},
		[]string{"machine", "add", "--wait", "oci:" + onHost})
	if err != nil {
		return nil, err
	}

	host, port, _ := net.SplitHostPort(sinkAddress)
	send := fmt.Sprintf("dd if=/dev/zero bs=1M count=%d >/dev/tcp/%s/%s", sentMebibytes, host, port)
	samples := map[string][]time.Duration{}
	for range networkRounds {
		for _, id := range []string{routed, onHost, behindGateway} {
			took, err := in.timeCroft(ctx, "exec", id, "--", "bash", "-c", send)
			if err != nil {
				return nil, err
			}
			samples[id] = append(samples[id], took)
		}
	}

	rate := func(id string) quantity { return bitRate(sentMebibytes<<20, median(samples[id])) }
	return []row{
		leastRatioRow("network: TCP throughput out of a private network, as root", 0.7, rate(routed), rate(onHost), "the host's own"),
		plainRow("network: the same through a gateway", rate(behindGateway), rate(onHost), "the host's own"),
	}, nil
}

// startSink starts this program in the island's world, and returns once it listens. It ends with the island.
func (in *installation) startSink(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	sink := in.command(ctx, "ip", "netns", "exec", "world", "env", roleVariable+"="+roleSink, self)
	output, err := sink.StdoutPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := sink.Start(); err != nil {
		return errors.Trace(err)
	}
	_, err = output.Read(make([]byte, 1))
	go func() { _ = sink.Wait() }()
	return errors.Annotate(err, "the sink does not listen")
}

// runSink discards all that it is sent, from one connection after the other.
func runSink() error {
	listener, err := net.Listen("tcp", sinkAddress)
	if err != nil {
		return errors.Trace(err)
	}
	fmt.Println("listening")
	buffer := make([]byte, 1<<20)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return errors.Trace(err)
		}
		for {
			if _, err := conn.Read(buffer); err != nil {
				break
			}
		}
		_ = conn.Close()
	}
}
