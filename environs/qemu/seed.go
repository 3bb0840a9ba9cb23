package qemu

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
)

// bootScript runs at each boot of a guest, before its user data.
//
//go:embed boot.sh
var bootScript string

// seedLabel is the label by which cloud-init finds its disk.
const seedLabel = "CIDATA"

// A seed is what cloud-init's data source NoCloud tells one machine.
type seed struct {
	id       instance.ID
	hostname string
	agent    launch.Agent
	network  privatenet.Config
	dns      privatenet.ResolvConf
}

// The documents of a seed are JSON, which is YAML too.
type (
	metaData struct {
		InstanceID instance.ID `json:"instance-id"`
		Hostname   string      `json:"local-hostname"`
	}

	vendorData struct {
		BootCommands [][]string `json:"bootcmd"`
		HostKeyTypes []string   `json:"ssh_genkeytypes"`

		// ManageHosts has the machine's own name resolve, which sudo asks for.
		ManageHosts string `json:"manage_etc_hosts"`
	}

	networkConfig struct {
		Version   int                 `json:"version"`
		Ethernets map[string]ethernet `json:"ethernets"`
	}

	ethernet struct {
		Match       map[string]string `json:"match"`
		MTU         int               `json:"mtu"`
		Addresses   []netip.Prefix    `json:"addresses"`
		Routes      []route           `json:"routes"`
		NameServers nameServers       `json:"nameservers"`
	}

	route struct {
		To  string     `json:"to"`
		Via netip.Addr `json:"via"`
	}

	nameServers struct {
		Addresses []netip.Addr `json:"addresses,omitempty"`
		Search    []string     `json:"search,omitempty"`
	}
)

// write makes the seed's directory. That also has the agent's program, which spares the guest a download.
func (s seed) write(dir, agentProgram string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(agentProgram, filepath.Join(dir, "croft")); err != nil {
		return err
	}
	if err := durable.WriteJSON(filepath.Join(dir, "meta-data"), metaData{InstanceID: s.id, Hostname: s.hostname}); err != nil {
		return err
	}
	if err := durable.WriteJSON(filepath.Join(dir, "network-config"), s.networkConfig()); err != nil {
		return err
	}

	vendor, err := json.Marshal(s.vendorData())
	if err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(dir, "vendor-data"), append([]byte("#cloud-config\n"), vendor...)); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, "user-data"), []byte(s.agentInGuest().UserData()))
}

// agentInGuest has the agent try the gateway first for a controller on the host's loopback. Unlike the
// boot script's rules, that address outlasts whatever a job does to the guest's routing.
func (s seed) agentInGuest() launch.Agent {
	var viaGateway []string
	for _, typed := range s.agent.Controller.Addresses {
		if address, err := netip.ParseAddrPort(typed); err == nil && address.Addr().IsLoopback() && address.Addr().Is4() {
			viaGateway = append(viaGateway, netip.AddrPortFrom(s.network.HostAddress(), address.Port()).String())
		}
	}
	agent := s.agent
	agent.Controller.Addresses = slices.Concat(viaGateway, agent.Controller.Addresses)
	return agent
}

func (s seed) networkConfig() networkConfig {
	// The link has only the guest and its gateway, so the rest of the subnet is not hidden from the guest.
	const prefixLength = 30
	link := ethernet{
		Match:       map[string]string{"macaddress": privatenet.MachineMAC},
		MTU:         privatenet.GatewayMTU,
		Addresses:   []netip.Prefix{netip.PrefixFrom(s.network.OnlyAddress(), prefixLength)},
		Routes:      []route{{To: "0.0.0.0/0", Via: s.network.HostAddress()}},
		NameServers: nameServers{Search: slices.DeleteFunc(s.dns.SearchDomains(), func(domain string) bool { return domain == "." })},
	}
	for _, server := range s.dns.NameServers() {
		if server.IsLoopback() {
			server = s.network.HostAddress()
		}
		link.NameServers.Addresses = append(link.NameServers.Addresses, server)
	}
	return networkConfig{Version: 2, Ethernets: map[string]ethernet{"primary": link}}
}

func (s seed) vendorData() vendorData {
	command := []string{"sh", "-c", bootScript, "croft-boot", seedLabel, privatenet.MachineMAC}
	for _, open := range s.network.Open {
		// The guest may have a resolver of its own on loopback, and reaches the host's by the gateway.
		if !open.Address.Addr().IsLoopback() || open.Address.Port() == privatenet.DNSPort {
			continue
		}
		selector := fmt.Sprintf("to %s ipproto %d dport %d", open.Address.Addr(), open.Protocol, open.Address.Port())
		if !slices.Contains(command, selector) {
			command = append(command, selector)
		}
	}
	// Nothing can reach the guest's SSH server, so it gets only the key that is quickest to make.
	return vendorData{BootCommands: [][]string{command}, HostKeyTypes: []string{"ed25519"}, ManageHosts: "localhost"}
}
