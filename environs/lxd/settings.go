package lxd

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	lxd "github.com/canonical/lxd/client"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// The keys of a credential. That of a server's certificate may end in _NAME.
const (
	clientCertKey = "LXD_CLIENT_CERT"
	clientKeyKey  = "LXD_CLIENT_KEY"
	serverCertKey = "LXD_SERVER_CERT"
)

// options are the settings that a machine may override.
type options struct {
	profiles                   []string
	imageServer, imageProtocol string
}

func parseOptions(given model.Settings) (o options, err error) {
	o = options{imageServer: given["image-server"], imageProtocol: cmp.Or(given["image-protocol"], "simplestreams")}
	if u, err := url.Parse(strings.ReplaceAll(o.imageServer, streamField, "")); o.imageServer != "" && (err != nil || !strings.HasPrefix(u.Scheme, "http") || u.Host == "") {
		return o, errors.Errorf("image-server %q is not an https URL", o.imageServer)
	}
	if o.imageProtocol != "simplestreams" && o.imageProtocol != "lxd" {
		return o, errors.Errorf("image-protocol is simplestreams or lxd, not %q", o.imageProtocol)
	}
	o.profiles, err = constraints.ParseNames("profile", cmp.Or(given["profiles"], "default"))
	return o, err
}

var serverName = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

func parseServers(given model.Settings, secrets model.Secrets) (servers []*server, err error) {
	if given["servers"] == "" {
		s, err := newServer("", given["endpoint"], given, secrets)
		return []*server{s}, err
	}
	if given["endpoint"] != "" {
		return nil, errors.New("give endpoint or servers, and not both")
	}
	for _, pair := range strings.FieldsFunc(given["servers"], func(r rune) bool { return r == ',' || r == ' ' }) {
		name, endpoint, _ := strings.Cut(pair, "=")
		if !serverName().MatchString(name) || endpoint == "" {
			return nil, errors.Errorf("%q in servers is not NAME=ENDPOINT, as in a=https://192.0.2.7:8443", pair)
		}
		s, err := newServer(name, endpoint, given, secrets)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(servers, func(other *server) bool { return other.name == name || other.endpoint == s.endpoint }) {
			return nil, errors.Errorf("servers has the name or the endpoint of %s twice", name)
		}
		servers = append(servers, s)
	}
	if len(servers) == 0 {
		return nil, errors.New("servers names no server")
	}
	return servers, nil
}

func newServer(name, endpoint string, given model.Settings, secrets model.Secrets) (*server, error) {
	s := &server{name: name, project: cmp.Or(given["project"], "default"), turn: make(chan struct{}, 1), args: lxd.ConnectionArgs{SkipGetServer: true}}
	if s.endpoint = strings.TrimPrefix(endpoint, "unix://"); s.endpoint == "" || filepath.IsAbs(s.endpoint) {
		return s, nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.Errorf("the endpoint %q is neither https://HOST:PORT nor the absolute path of a socket", endpoint)
	}
	if u.Port() == "" {
		u.Host += ":8443"
	}
	s.endpoint, s.remote = u.String(), true
	s.args.TLSClientCert, s.args.TLSClientKey = secrets[clientCertKey], secrets[clientKeyKey]
	s.args.TLSServerCert = cmp.Or(secrets[serverCertKey+"_"+name], secrets[serverCertKey])
	if _, err := tls.X509KeyPair([]byte(s.args.TLSClientCert), []byte(s.args.TLSClientKey)); err != nil {
		return nil, errors.Errorf("%s needs a credential with a certificate in %s and its key in %s: %v", s.endpoint, clientCertKey, clientKeyKey, err)
	}
	return s, nil
}
