package lxd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"

	lxd "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/linkage"
)

// The agent is installed through LXD's API, and not with user data. So an image needs neither
// cloud-init nor curl, and the user's profiles remain free to set user data of their own.

const (
	// agentPath is the agent's program, inside the container.
	agentPath = launch.AgentDir + "/croft"

	// The names of the devices that a container on this host can get.
	agentDevice      = "croft-agent"
	controllerDevice = "croft-controller"
)

// canShareHost reports whether a new container is sure to run on this host, and may have devices
// that reach into the host.
func (e *environ) canShareHost(conn connection) bool {
	mayRunOnAnotherMember := conn.isCluster() && !e.forMachine
	return !conn.server.overHTTPS && !mayRunOnAnotherMember && !conn.restricted
}

// addHostDevices mounts the host's agent program into a container, which saves a copy. If the
// controller listens only on loopback, it also forwards the controller's port into the container.
func (e *environ) addHostDevices(devices map[string]device, agent launch.Agent, platform launch.Platform) error {
	binary, err := e.agentBinary(platform)
	if err != nil {
		return err
	}
	devices[agentDevice] = device{"type": "disk", "source": binary, "path": agentPath, "readonly": "true"}

	if address, ok := loopbackOnlyAddress(agent.Controller.Addresses); ok {
		socket := "tcp:" + address
		devices[controllerDevice] = device{"type": "proxy", "bind": "instance", "listen": socket, "connect": socket}
	}
	return nil
}

// loopbackOnlyAddress returns the first of a controller's addresses, if all of them are on
// loopback.
func loopbackOnlyAddress(addresses []string) (string, bool) {
	if len(addresses) == 0 {
		return "", false
	}
	for _, address := range addresses[1:] {
		if _, isLoopback := numericLoopback(address); !isLoopback {
			return "", false
		}
	}
	return numericLoopback(addresses[0])
}

// numericLoopback reports whether HOST:PORT is on loopback, and if so returns it as IP:PORT, which
// is the form that a proxy device needs.
func numericLoopback(address string) (string, bool) {
	if host, port, err := net.SplitHostPort(address); err == nil && host == "localhost" {
		return net.JoinHostPort("127.0.0.1", port), true
	}
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().IsLoopback() {
		return address, true
	}
	return "", false
}

// installAgent installs and starts the agent in a running container.
func (e *environ) installAgent(ctx context.Context, conn connection, container *api.Instance, agent launch.Agent) error {
	platform := launch.ParseUname("linux", container.Architecture)
	if isMounted := container.Devices[agentDevice] != nil; !isMounted {
		environs.ReportProgress(ctx, "copying the agent into the container")
		if err := e.copyAgent(conn, container.Name, platform); err != nil {
			return err
		}
	}

	config, err := json.Marshal(agent)
	if err != nil {
		return errors.Trace(err)
	}
	if err := conn.runAgentCommand(ctx, container.Name, "install", config); err != nil {
		if e.agentIsDynamic(platform) {
			// The likely cause is that the image lacks the agent's libraries.
			return fmt.Errorf("%w; %s", err, linkage.NotStatic)
		}
		return err
	}
	return conn.markInstalled(container.Name)
}

func (e *environ) agentIsDynamic(platform launch.Platform) bool {
	binary, err := e.agentBinary(platform)
	return err == nil && linkage.Loader(binary) != ""
}

// copyAgent copies the agent's program into a container.
func (e *environ) copyAgent(conn connection, name string, platform launch.Platform) error {
	path, err := e.agentBinary(platform)
	if err != nil {
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	binary, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = binary.Close() }()

	// The copy from an earlier try may be running, and then cannot be overwritten, so it is
	// deleted. The errors of these steps are ignored: any that matters also fails the copy itself.
	_ = conn.DeleteInstanceFile(name, agentPath)
	for _, dir := range []string{"/var", "/var/lib", launch.AgentDir} {
		_ = conn.CreateInstanceFile(name, dir, lxd.InstanceFileArgs{Type: "directory", Mode: 0o755})
	}

	file := lxd.InstanceFileArgs{Type: "file", WriteMode: "overwrite", Mode: 0o755, Content: binary}
	return classify(conn.CreateInstanceFile(name, agentPath, file))
}

// runAgentCommand runs "croft agent SUBCOMMAND" in a container. Secrets must go in the input, and
// never in the environment, which LXD puts among the arguments of a process on the host.
func (c connection) runAgentCommand(ctx context.Context, name, subcommand string, input []byte) error {
	return c.runCommand(ctx, name, []string{agentPath, "agent", subcommand}, input)
}

func (c connection) runCommand(ctx context.Context, name string, command []string, input []byte) error {
	var stderr bytes.Buffer
	outputDone := make(chan bool)
	request := api.InstanceExecPost{Command: command, WaitForWS: true}
	streams := &lxd.InstanceExecArgs{Stdin: bytes.NewReader(input), Stderr: &stderr, DataDone: outputDone}

	operation, err := c.ExecInstance(name, request, streams)
	if err != nil {
		return classify(err)
	}
	if err := operation.WaitContext(ctx); err != nil {
		return classify(err)
	}
	exitCode, _ := operation.Get().Metadata["return"].(float64)
	if exitCode == 0 {
		return nil
	}

	// The command's output can arrive after the end of the operation.
	select {
	case <-outputDone:
		return errors.Errorf("it exited with %v: %s", exitCode, text.Line(stderr.String()))
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
}

// markInstalled sets installedKey. It sends a raw PATCH, because the client's own UpdateInstance
// replaces the container's whole config.
func (c connection) markInstalled(name string) error {
	patch := map[string]map[string]string{"config": {installedKey: "true"}}
	return classify(c.sendAndWait(http.MethodPatch, "/1.0/instances/"+url.PathEscape(name), patch))
}

// Revive implements environs.Reviver.
func (e *environ) Revive(ctx context.Context, id instance.ID) error {
	c := e.cloud.Load()
	return c.confineToServer(c.revive(ctx, id))
}

// revive starts or unfreezes an instance's container if need be, and then starts its agent.
func (c *cloud) revive(ctx context.Context, id instance.ID) error {
	conn, name, err := c.locate(ctx, id)
	if err != nil {
		return err
	}
	container, err := conn.getWhenIdle(ctx, name)
	if err != nil {
		return err
	}

	if container.StatusCode != api.Running {
		action := "start"
		if container.StatusCode == api.Frozen {
			action = "unfreeze"
		}
		if err := conn.changeState(ctx, name, api.InstanceStatePut{Action: action}); err != nil {
			return err
		}
	}
	if err := conn.runAgentCommand(ctx, name, "start", nil); err != nil {
		return err
	}
	if container.Config[installedKey] == "" {
		// The first start was cut short after it had installed the agent, but before it said so.
		return conn.markInstalled(name)
	}
	return nil
}
