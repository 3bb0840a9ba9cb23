package privatenet

import (
	"fmt"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	// hostTable is the routing table that sends everything to the host.
	hostTable = 100

	// The rules for the host's loopback must come before the rule that finds local addresses. That has
	// the priority 0, and so has to move.
	loopbackRulePriority = 10
	localRulePriority    = 20
)

// InNamespace calls action on a thread that is in a network namespace.
func InNamespace(namespace netns.NsHandle, action func() error) error {
	result := make(chan error, 1)
	go func() { result <- visitNamespace(namespace, action) }()
	return <-result
}

// visitNamespace needs a goroutine of its own. A thread that cannot return to the host's namespace, as
// none can without root, stays locked and ends with that goroutine.
func visitNamespace(namespace netns.NsHandle, action func() error) error {
	runtime.LockOSThread()
	host, err := netns.Get()
	if err != nil {
		return err
	}
	defer func() { _ = host.Close() }()
	if err := netns.Set(namespace); err != nil {
		return err
	}

	actionErr := action()
	if err := netns.Set(host); err == nil {
		runtime.UnlockOSThread()
	}
	return actionErr
}

// ConfigureInnerEnd gives the calling thread's namespace its address and its routes. Nothing here
// protects the host, so it does no harm that the namespace's root can change all of it.
func ConfigureInnerEnd(address netip.Addr, config Config) error {
	link, err := netlink.LinkByName(InnerName)
	if err != nil {
		return err
	}
	if err := DisableIPv6(InnerName); err != nil {
		return err
	}
	host := config.HostAddress()
	if err := bringUpPointToPoint(link, address, host); err != nil {
		return err
	}

	for _, table := range []int{unix.RT_TABLE_MAIN, hostTable} {
		route := &netlink.Route{Table: table, LinkIndex: link.Attrs().Index, Gw: host.AsSlice(), Src: address.AsSlice()}
		if err := netlink.RouteAdd(route); err != nil {
			return err
		}
	}
	return routeLoopbackEndpoints(config.Open)
}

// EnablePing lets this process's group send echo requests in the calling thread's namespace.
func EnablePing() error {
	return setSysctl("ipv4/ping_group_range", fmt.Sprint(os.Getegid(), " ", os.Getegid()))
}

// routeLoopbackEndpoints has the open endpoints on loopback lead to the host's. The namespace keeps
// the rest of its own loopback.
func routeLoopbackEndpoints(open []Endpoint) error {
	// The answers come from a loopback address, which Linux accepts on a link only with these settings.
	for name, value := range map[string]string{
		"all/rp_filter":               "0",
		InnerName + "/rp_filter":      "0",
		InnerName + "/accept_local":   "1",
		InnerName + "/route_localnet": "1",
	} {
		if err := setSysctl("ipv4/conf/"+name, value); err != nil {
			return err
		}
	}

	if err := netlink.RuleAdd(newRule(localRulePriority, unix.RT_TABLE_LOCAL)); err != nil {
		return err
	}
	if err := netlink.RuleDel(newRule(0, unix.RT_TABLE_LOCAL)); err != nil {
		return err
	}

	routed := map[netip.AddrPort]bool{}
	for _, endpoint := range open {
		if !endpoint.Address.Addr().IsLoopback() || routed[endpoint.Address] {
			continue
		}
		routed[endpoint.Address] = true

		rule := newRule(loopbackRulePriority, hostTable)
		rule.Dst = singleHost(endpoint.Address.Addr())
		rule.Dport = netlink.NewRulePortRange(endpoint.Address.Port(), endpoint.Address.Port())
		if err := netlink.RuleAdd(rule); err != nil {
			return err
		}
	}
	return nil
}

func newRule(priority, table int) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Family = unix.AF_INET
	rule.Priority = priority
	rule.Table = table
	return rule
}
