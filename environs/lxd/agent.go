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
	"slices"

	lxd "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/linkage"
)

// The agent is installed through LXD. So an image needs neither cloud-init nor curl, and
// the user data that its profiles have for cloud-init stays theirs.

const (
	agentPath   = launch.AgentDir + "/croft"
	agentDevice = "croft-agent"
)

// share gives a container on this host the agent's file without a copy, and a way to a
// controller that listens only on loopback.
func (e *environ) share(conn connection, request *api.InstancesPost, agent launch.Agent, platform launch.Platform) error {
	if conn.clustered() && !e.onHost {
		return nil // the container may be on another member
	}
	source, err := e.agentBinary(platform)
	if err != nil {
		return err
	}
	request.Devices[agentDevice] = device{"type": "disk", "source": source, "path": agentPath, "readonly": "true"}
	addresses := agent.Controller.Addresses
	if len(addresses) > 0 && !slices.ContainsFunc(addresses, func(address string) bool { return loopback(address) == "" }) {
		at := "tcp:" + loopback(addresses[0])
		request.Devices["croft-controller"] = device{"type": "proxy", "bind": "instance", "listen": at, "connect": at}
	}
	return nil
}

// loopback returns an address in numbers if it is on loopback, and otherwise "".
func loopback(address string) string {
	if host, port, _ := net.SplitHostPort(address); host == "localhost" {
		return net.JoinHostPort("127.0.0.1", port)
	}
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().IsLoopback() {
		return address
	}
	return ""
}

func (e *environ) install(ctx context.Context, conn connection, made *api.Instance, agent launch.Agent) error {
	if made.Devices[agentDevice] == nil {
		environs.ReportProgress(ctx, "copying the agent into the container")
		if err := e.push(conn, made); err != nil {
			return err
		}
	}
	config, _ := json.Marshal(agent) // strings always encode
	if err := conn.runAgent(ctx, made.Name, "install", config); err != nil {
		if path, _ := e.agentBinary(launch.ParseUname("linux", made.Architecture)); linkage.Loader(path) != "" {
			return fmt.Errorf("%w; %s", err, linkage.NotStatic)
		}
		return err
	}
	return conn.markInstalled(made.Name)
}

func (c connection) markInstalled(name string) error {
	path := "/1.0/instances/" + url.PathEscape(name) + "?project=" + url.QueryEscape(c.server.project)
	_, _, err := c.RawQuery(http.MethodPatch, path, map[string]map[string]string{"config": {installedKey: "true"}}, "")
	return classify(err)
}

func (e *environ) push(conn connection, made *api.Instance) error {
	path, err := e.agentBinary(launch.ParseUname("linux", made.Architecture))
	if err != nil {
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	binary, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = binary.Close() }()
	// What fails here shows in the copy. The file of an earlier try may be running, and then cannot be written.
	_ = conn.DeleteInstanceFile(made.Name, agentPath)
	for _, dir := range []string{"/var", "/var/lib", launch.AgentDir} {
		_ = conn.CreateInstanceFile(made.Name, dir, lxd.InstanceFileArgs{Type: "directory", Mode: 0o755})
	}
	return classify(conn.CreateInstanceFile(made.Name, agentPath, lxd.InstanceFileArgs{Type: "file", WriteMode: "overwrite", Mode: 0o755, Content: binary}))
}

// runAgent runs a command of the agent's in a container. Secrets go in its input, since
// LXD puts its environment among the arguments of a process on the host.
func (c connection) runAgent(ctx context.Context, name, verb string, input []byte) error {
	var said bytes.Buffer
	heard := make(chan bool)
	op, err := c.ExecInstance(name, api.InstanceExecPost{Command: []string{agentPath, "agent", verb}, WaitForWS: true},
		&lxd.InstanceExecArgs{Stdin: bytes.NewReader(input), Stderr: &said, DataDone: heard})
	if err := await(ctx)(op, err); err != nil {
		return err
	}
	code, _ := op.Get().Metadata["return"].(float64)
	if code == 0 {
		return nil
	}
	select {
	case <-heard:
		return errors.Errorf("it exited with %v: %s", code, text.Line(said.String()))
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
}

// Revive implements environs.Reviver.
func (e *environ) Revive(ctx context.Context, id instance.ID) error {
	conn, name, err := e.locate(ctx, id)
	if err == nil {
		err = conn.revive(ctx, name)
	}
	return e.cloud.Load().isolate(err)
}

func (c connection) revive(ctx context.Context, name string) error {
	found, err := c.settled(ctx, name)
	if err != nil {
		return classify(err)
	}
	if found.StatusCode != api.Running {
		action := "start"
		if found.StatusCode == api.Frozen {
			action = "unfreeze"
		}
		if err := await(ctx)(c.UpdateInstanceState(name, api.InstanceStatePut{Action: action, Timeout: -1}, "")); err != nil {
			return err
		}
	}
	if err := c.runAgent(ctx, name, "start", nil); err != nil || found.Config[installedKey] != "" {
		return err
	}
	return c.markInstalled(name)
}
