package controller

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
)

const (
	// DefaultListen is the address of a controller that was never given one.
	DefaultListen = "127.0.0.1:17170"

	// None is the value of Advertise, Metrics or TLSCert that clears the remembered one.
	None = "none"
)

// Network says where a controller listens, and where agents are told to find it. The controller's
// directory remembers it, so a field that is left empty keeps its value from the last start.
type Network struct {
	// Listen is HOST:PORT. With port 0, a free port is chosen and then kept.
	Listen string `json:"listen"`

	// Advertise are the addresses that agents dial, each HOST or HOST:PORT. With none, they follow
	// from Listen.
	Advertise []string `json:"advertise"`

	// Metrics is the HOST:PORT on which to serve the monitoring routes with no TLS and no token.
	Metrics string `json:"metrics,omitempty"`

	// TLSCert and TLSKey are the files of a certificate from a public authority.
	TLSCert string `json:"tls_cert,omitempty"`
	TLSKey  string `json:"tls_key,omitempty"`
}

// Validate refuses a malformed address, and a certificate without its key. Any field may be empty.
func (n Network) Validate() error {
	if n.Listen != "" {
		if err := validateListenAddress(n.Listen); err != nil {
			return err
		}
	}
	if n.Metrics != "" && n.Metrics != None {
		if err := validateListenAddress(n.Metrics); err != nil {
			return err
		}
	}

	hasCert := n.TLSCert != ""
	hasKey := n.TLSKey != ""
	if n.TLSCert != None && hasCert != hasKey {
		return errors.New("--tls-cert and --tls-key go together")
	}

	for _, address := range n.Advertise {
		if !isDialable(address) {
			return errors.Errorf(
				"cannot advertise %q: it is not a HOST or HOST:PORT that an agent could dial", address)
		}
	}
	return nil
}

func validateListenAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil || !isPort(port, 0) {
		return errors.Errorf("cannot listen on %q: it is not HOST:PORT, as in %s", address, DefaultListen)
	}
	return nil
}

var hostnamePattern = text.Pattern(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$`)

// isDialable reports whether another host could dial a HOST or HOST:PORT.
func isDialable(address string) bool {
	const anyValidPort = "1"
	host, port := splitWithDefaultPort(address, anyValidPort)
	if !isPort(port, 1) {
		return false
	}
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return hostnamePattern().MatchString(host)
	}
	// A zone names an interface of this host, and means nothing on another.
	return !ip.IsUnspecified() && ip.Zone() == ""
}

// isPort reports whether port is a number from lowest to 65535.
func isPort(port string, lowest uint64) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number >= lowest
}

func splitWithDefaultPort(address, defaultPort string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address, defaultPort
	}
	return host, port
}

// withRemembered returns n, with each empty field taken from the last start and each None cleared.
func (n Network) withRemembered(last Network) Network {
	// Asking for any port again must not strand the agents that know the last one.
	host, port, _ := net.SplitHostPort(n.Listen)
	_, lastPort, _ := net.SplitHostPort(last.Listen)
	if port == "0" && lastPort != "" {
		n.Listen = net.JoinHostPort(host, lastPort)
	}
	n.Listen = cmp.Or(n.Listen, last.Listen, DefaultListen)

	if len(n.Advertise) == 0 {
		n.Advertise = last.Advertise
	}
	if slices.Equal(n.Advertise, []string{None}) {
		n.Advertise = nil
	}

	n.Metrics = cmp.Or(n.Metrics, last.Metrics)
	if n.Metrics == None {
		n.Metrics = ""
	}

	switch n.TLSCert {
	case "":
		n.TLSCert, n.TLSKey = last.TLSCert, last.TLSKey
	case None:
		n.TLSCert, n.TLSKey = "", ""
	}
	return n
}

// InUse reports whether n asks for nothing but what the controller in dir last ran with.
func (n Network) InUse(dir Dir) bool {
	last, err := dir.completeNetwork(Network{})
	if err != nil {
		return false
	}
	next, err := dir.completeNetwork(n)
	if err != nil {
		return false
	}
	return reflect.DeepEqual(next, last)
}

// Listen returns the address that the controller in the directory would listen on, given no flags.
func (d Dir) Listen() (string, error) {
	network, err := d.completeNetwork(Network{})
	return network.Listen, err
}

// completeNetwork returns the settings that a controller in the directory gets if it is started
// with the requested ones.
func (d Dir) completeNetwork(requested Network) (Network, error) {
	last, err := d.rememberedNetwork()
	if err != nil {
		return Network{}, errors.Annotatef(err, "cannot read %s", d.path(networkFile))
	}
	network := requested.withRemembered(last)
	return network, network.Validate()
}

// rememberedNetwork returns the settings of the last start, which are empty before the first.
func (d Dir) rememberedNetwork() (Network, error) {
	data, err := os.ReadFile(d.path(networkFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Network{}, nil
	}
	if err != nil {
		return Network{}, err
	}
	var last Network
	if err := json.Unmarshal(data, &last); err != nil {
		return Network{}, err
	}
	return last, nil
}

// rememberNetwork records the settings for the next start. It writes only if they have changed, so
// that a controller can start on a full disk.
func (d Dir) rememberNetwork(network Network) error {
	data, err := json.Marshal(network)
	if err != nil {
		return errors.Trace(err)
	}
	old, _ := os.ReadFile(d.path(networkFile)) // A file that cannot be read is written anew.
	if bytes.Equal(old, data) {
		return nil
	}
	return durable.WriteFile(d.path(networkFile), data)
}
