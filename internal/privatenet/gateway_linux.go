package privatenet

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/internal/system"
)

// ServeNamespace starts a gateway for the network namespace of a process. If an earlier gateway of that
// namespace has ended, the new one takes over its link.
func (g Gateway) ServeNamespace(ctx context.Context, pid int) (GatewayReport, error) {
	descriptor, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return GatewayReport{}, errors.Annotate(err, "cannot watch the process, which needs Linux 5.3")
	}
	process := os.NewFile(uintptr(descriptor), "process")
	defer func() { _ = process.Close() }()

	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return GatewayReport{}, errors.Trace(err)
	}
	defer func() { _ = namespace.Close() }()

	order := GatewayOrder{Config: g.Config, InNamespace: true, EnablePing: g.EnablePing}
	if hasCapability(unix.CAP_SYS_ADMIN) {
		return g.start(ctx, order, nil, namespace, process)
	}

	// Any other process has rights over the network namespace only from inside the user namespace that
	// owns it. A program with threads, as Go has, cannot enter that by itself.
	nsenter, err := system.FindProgram("nsenter")
	if err != nil {
		return GatewayReport{}, errors.Errorf("%v; install the package util-linux", err)
	}
	owner, err := ownerOf(namespace)
	if err != nil {
		return GatewayReport{}, err
	}
	defer func() { _ = owner.Close() }()
	if err := awaitUserMapping(ctx, pid); err != nil {
		return GatewayReport{}, err
	}

	enter := []string{nsenter, fmt.Sprintf("--user=/proc/self/fd/%d", userNamespaceDescriptor), "--preserve-credentials", "--"}
	return g.start(ctx, order, enter, namespace, process, owner)
}

// ownerOf opens the user namespace that a namespace belongs to.
func ownerOf(namespace *os.File) (*os.File, error) {
	descriptor, err := unix.IoctlRetInt(int(namespace.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the user namespace")
	}
	return os.NewFile(uintptr(descriptor), "user namespace"), nil
}

// awaitUserMapping waits until a new user namespace has its ids. A program that is started in it before
// that has no rights there.
func awaitUserMapping(ctx context.Context, pid int) error {
	for {
		mapping, err := os.ReadFile(fmt.Sprintf("/proc/%d/uid_map", pid))
		if err != nil || len(mapping) > 0 {
			return errors.Trace(err)
		}
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return errors.Trace(ctx.Err())
		}
	}
}

// MayRoute reports whether this process has the rights that [Attach] needs. Root in an oci machine has
// them only if the machine has a network of its own.
func MayRoute() bool { return hasCapability(unix.CAP_NET_ADMIN) && hasCapability(unix.CAP_SYS_ADMIN) }

// hasCapability takes one of the first 32 capabilities.
func hasCapability(capability int) bool {
	// Version 3 of the call fills two sets of 32 bits.
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return false
	}
	return sets[0].Effective&(1<<capability) != 0
}
