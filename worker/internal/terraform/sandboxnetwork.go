package terraform

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/privatenet"
)

// SandboxNetwork describes the private network that each sandboxed engine gets. A gateway serves it, so
// it needs no root, changes nothing on the host, and ends with the engine however the executor fares.
type SandboxNetwork struct {
	// Croft is the path of the program that is the gateway.
	Croft string

	// Controller returns the present addresses of the executor's controller.
	Controller func() []string

	// Allowed has the HOST:PORT pairs that an engine may reach besides its controller, its name servers,
	// its executor's proxies and the world.
	Allowed []string
}

// connect gives the network to a sandbox that has just been started, and whose engine is held back.
func (n SandboxNetwork) connect(process *Process) error {
	config, err := n.config(context.Background())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()

	log, err := os.OpenFile(process.path(networkLogExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = log.Close() }()

	pid, err := awaitSandbox(ctx, process)
	if err != nil {
		return err
	}
	gateway := privatenet.Gateway{Config: config, Program: n.Croft, Dir: process.basePath, EnablePing: true, Log: log}
	_, err = gateway.ServeNamespace(ctx, pid) // The log has any shortfall too.
	return err
}

func (n SandboxNetwork) config(ctx context.Context) (privatenet.Config, error) {
	subnet, err := privatenet.FreeSubnet(privatenet.PrivateSubnets...)
	if err != nil {
		return privatenet.Config{}, err
	}
	open, err := privatenet.ResolveAllowed(ctx, n.Allowed...)
	if err != nil {
		return privatenet.Config{}, err
	}
	for _, address := range slices.Concat(n.Controller(), slices.Compact(proxyAddresses(os.Getenv))) {
		// Not every such address works from this host, and a job may need none of them.
		endpoints, _ := privatenet.Resolve(ctx, address, privatenet.TCP)
		open = append(open, endpoints...)
	}
	return privatenet.Config{Subnet: subnet, Open: append(open, privatenet.HostResolvConf().Endpoints()...)}, nil
}

// awaitSandbox returns the id of the sandbox's first process, as soon as bubblewrap has reported that.
func awaitSandbox(ctx context.Context, process *Process) (pid int, _ error) {
	for {
		if pid := process.enginePID(); pid > 0 {
			return pid, nil
		}
		if !process.isRunning() || ctx.Err() != nil {
			return 0, errors.New("the sandbox has not started")
		}
		time.Sleep(time.Millisecond)
	}
}

// proxyAddresses returns the HOST:PORT of each proxy that engines inherit from their executor.
func proxyAddresses(getenv func(string) string) []string {
	defaultPorts := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}
	var addresses []string
	for _, name := range proxyVariables {
		value := getenv(name)
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		proxy, err := url.Parse(value)
		if err != nil || proxy.Hostname() == "" {
			continue
		}
		addresses = append(addresses, net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), defaultPorts[proxy.Scheme])))
	}
	return addresses
}

// abandon kills a sandbox whose engine is still held back, and waits for it. It returns the last thing
// that bubblewrap has said, which is "" unless that has failed by itself.
func (p *Process) abandon() (lastWords string) {
	_ = unix.Kill(-p.groupID(), unix.SIGKILL)
	_ = p.command.Wait()
	for p.isRunning() {
		time.Sleep(time.Millisecond)
	}
	output, _ := os.ReadFile(p.path(outputExtension))
	errorOutput, _ := os.ReadFile(p.path(stderrExtension))
	return text.Line(string(output) + string(errorOutput))
}

// NetworkLog returns what the gateway of a sandboxed process has said, such as what it has refused.
func (p *Process) NetworkLog() []string {
	content, _ := os.ReadFile(p.path(networkLogExtension)) // Without a sandbox there is no such file.
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}
