package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strconv"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
)

// DefaultListen is the address of a controller that was given none.
const DefaultListen = "127.0.0.1:17170"

// Network is where a controller listens, and where agents are told to find it.
type Network struct {
	// Listen is HOST:PORT. With port 0, a free one is chosen and then kept.
	Listen string `json:"listen"`

	// Advertise are each HOST or HOST:PORT. With none, they follow from Listen.
	Advertise []string `json:"advertise"`

	// Metrics is the HOST:PORT on which to serve the monitoring routes with no TLS and no token.
	Metrics string `json:"metrics,omitempty"`

	// TLSCert and TLSKey are the files of a public certificate.
	TLSCert string `json:"tls_cert,omitempty"`
	TLSKey  string `json:"tls_key,omitempty"`
}

// None takes back an Advertise, a Metrics or a TLSCert that is remembered.
const None = "none"

var hostPattern = text.Pattern(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$`)

// Validate refuses an address that is not one.
func (n Network) Validate() error {
	for i, address := range []string{n.Listen, n.Metrics} {
		if _, port, err := net.SplitHostPort(address); address != "" && (i == 0 || address != None) && (err != nil || !validPort(port, 0)) {
			return errors.Errorf("cannot listen on %q: it is not HOST:PORT, as in %s", address, DefaultListen)
		}
	}
	if n.TLSCert != None && (n.TLSCert == "") != (n.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	for _, address := range n.Advertise {
		host, port := splitAdvertised(address, "1")
		ip, err := netip.ParseAddr(host)
		if !validPort(port, 1) || ip.IsUnspecified() || ip.Zone() != "" || (err != nil && !hostPattern().MatchString(host)) {
			return errors.Errorf("cannot advertise %q: it is not a HOST or HOST:PORT that an agent could dial", address)
		}
	}
	return nil
}

func validPort(port string, least uint64) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n >= least
}

func splitAdvertised(address, defaultPort string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address, defaultPort
	}
	return host, port
}

func (n Network) orRemembered(path string) (Network, error) {
	var last Network
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return n, errors.Annotatef(err, "cannot read %s", path)
	}
	// Asking for any port again must not strand the agents that know this one.
	host, port, _ := net.SplitHostPort(n.Listen)
	if _, lastPort, err := net.SplitHostPort(last.Listen); port == "0" && err == nil {
		n.Listen = net.JoinHostPort(host, lastPort)
	}
	n.Listen = cmp.Or(n.Listen, last.Listen, DefaultListen)
	if len(n.Advertise) == 0 {
		n.Advertise = last.Advertise
	}
	if slices.Equal(n.Advertise, []string{None}) {
		n.Advertise = nil
	}
	if n.Metrics = cmp.Or(n.Metrics, last.Metrics); n.Metrics == None {
		n.Metrics = ""
	}
	switch n.TLSCert {
	case "":
		n.TLSCert, n.TLSKey = last.TLSCert, last.TLSKey
	case None:
		n.TLSCert, n.TLSKey = "", ""
	}
	return n, n.Validate()
}

// Listen returns the address that the controller in the directory would listen on.
func (d ControllerDir) Listen() (string, error) {
	n, err := Network{}.orRemembered(d.path(networkFile))
	return n.Listen, err
}

// InUse reports whether n asks for nothing but what the controller in dir last ran with.
func (n Network) InUse(dir ControllerDir) bool {
	path := dir.path(networkFile)
	last, lastErr := Network{}.orRemembered(path)
	next, nextErr := n.orRemembered(path)
	return lastErr == nil && nextErr == nil && reflect.DeepEqual(next, last)
}

func (n Network) remember(path string) error {
	data, err := json.Marshal(n)
	if old, _ := os.ReadFile(path); err != nil || string(old) == string(data) {
		return errors.Trace(err)
	}
	return durable.WriteFile(path, data)
}

// listen binds an address, and fills in the port that it got.
func listen(ctx context.Context, address *string, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Errorf("cannot listen on %s: the port is in use; choose another with %s", *address, flag)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if err != nil {
		return nil, errors.Errorf("cannot listen on %s: %v; choose another address with %s", *address, err, flag)
	}
	if host, port, _ := net.SplitHostPort(*address); port == "0" {
		_, port, _ = net.SplitHostPort(listener.Addr().String())
		*address = net.JoinHostPort(host, port)
	}
	return listener, nil
}

// local returns the address at which this host reaches the controller.
func (n Network) local() string {
	if host, port, _ := net.SplitHostPort(n.Listen); host == "" || net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return n.Listen
}

// describe returns what agents are told to dial, and what other controllers are.
func (n Network) describe() (self peer.Controller, err error) {
	_, port, _ := net.SplitHostPort(n.Listen)
	// Loopback comes first: elsewhere it is refused at once, and here it never changes.
	self.Direct = []string{n.local()}
	if n.local() != n.Listen {
		interfaces, err := net.InterfaceAddrs()
		if err != nil && len(n.Advertise) == 0 {
			return self, errors.Annotate(err, "cannot list this host's addresses")
		}
		for _, address := range interfaces {
			if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
				self.Direct = append(self.Direct, net.JoinHostPort(network.IP.String(), port))
			}
		}
	}
	for _, address := range n.Advertise {
		self.Addresses = append(self.Addresses, net.JoinHostPort(splitAdvertised(address, port)))
	}
	if len(self.Addresses) == 0 {
		self.Addresses = self.Direct
	} else {
		self.Direct = append(self.Direct, self.Addresses...)
	}
	return self, nil
}
