package lxd

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"path/filepath"
	"strings"

	lxd "github.com/canonical/lxd/client"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// The keys of a credential. A named server may have a certificate of its own, under the key
// LXD_SERVER_CERT_NAME.
const (
	clientCertKey = "LXD_CLIENT_CERT"
	clientKeyKey  = "LXD_CLIENT_KEY"
	serverCertKey = "LXD_SERVER_CERT"
)

// machineOptions are the settings that a machine may override.
type machineOptions struct {
	profiles []string

	// imageServer is empty for Canonical's image servers.
	imageServer   string
	imageProtocol string
}

func parseMachineOptions(settings model.Settings) (machineOptions, error) {
	imageServer := settings["image-server"]
	if imageServer != "" && !isImageServerURL(imageServer) {
		return machineOptions{}, errors.Errorf("image-server %q is not an https URL", imageServer)
	}
	protocol := cmp.Or(settings["image-protocol"], "simplestreams")
	if protocol != "simplestreams" && protocol != "lxd" {
		return machineOptions{}, errors.Errorf("image-protocol is simplestreams or lxd, not %q", protocol)
	}
	profiles, err := constraints.ParseNames("profile", cmp.Or(settings["profiles"], "default"))
	if err != nil {
		return machineOptions{}, err
	}
	return machineOptions{profiles: profiles, imageServer: imageServer, imageProtocol: protocol}, nil
}

// isImageServerURL reports whether value is an http or https URL, apart from any streamPlaceholder.
func isImageServerURL(value string) bool {
	parsed, err := url.Parse(strings.ReplaceAll(value, streamPlaceholder, ""))
	if err != nil {
		return false
	}
	return strings.HasPrefix(parsed.Scheme, "http") && parsed.Host != ""
}

var serverNamePattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// parseServers returns the servers of the setting "servers", or else one server without a name for
// the setting "endpoint". It does not connect to them.
func parseServers(settings model.Settings, secrets model.Secrets) ([]*server, error) {
	project := cmp.Or(settings["project"], "default")
	if settings["servers"] == "" {
		only, err := newServer("", settings["endpoint"], project, secrets)
		if err != nil {
			return nil, err
		}
		return []*server{only}, nil
	}
	if settings["endpoint"] != "" {
		return nil, errors.New("give endpoint or servers, and not both")
	}
	return parseNamedServers(settings["servers"], project, secrets)
}

// parseNamedServers reads NAME=ENDPOINT pairs, with commas or spaces between them.
func parseNamedServers(list, project string, secrets model.Secrets) ([]*server, error) {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	var servers []*server
	for _, pair := range strings.FieldsFunc(list, isSeparator) {
		name, endpoint, _ := strings.Cut(pair, "=")
		if !serverNamePattern().MatchString(name) || endpoint == "" {
			return nil, errors.Errorf("%q in servers is not NAME=ENDPOINT, as in a=https://192.0.2.7:8443", pair)
		}
		added, err := newServer(name, endpoint, project, secrets)
		if err != nil {
			return nil, err
		}
		for _, earlier := range servers {
			if earlier.name == added.name || earlier.endpoint == added.endpoint {
				return nil, errors.Errorf("servers has the name or the endpoint of %s twice", name)
			}
		}
		servers = append(servers, added)
	}
	if len(servers) == 0 {
		return nil, errors.New("servers names no server")
	}
	return servers, nil
}

// newServer returns the server at an endpoint: an https URL, the absolute path of a socket, or ""
// for this host's usual socket.
func newServer(name, endpoint, project string, secrets model.Secrets) (*server, error) {
	s := &server{
		name:        name,
		project:     project,
		connectArgs: lxd.ConnectionArgs{SkipGetServer: true},
		setUpLock:   make(chan struct{}, 1),
	}
	if socket := strings.TrimPrefix(endpoint, "unix://"); socket == "" || filepath.IsAbs(socket) {
		s.endpoint = socket
		return s, nil
	}

	address, err := url.Parse(endpoint)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.Errorf(
			"the endpoint %q is neither https://HOST:PORT nor the absolute path of a socket", endpoint)
	}
	if address.Port() == "" {
		address.Host += ":8443"
	}
	s.endpoint = address.String()
	s.overHTTPS = true

	clientCert := secrets[clientCertKey]
	clientKey := secrets[clientKeyKey]
	if _, err := tls.X509KeyPair([]byte(clientCert), []byte(clientKey)); err != nil {
		return nil, errors.Errorf("%s needs a credential with a certificate in %s and its key in %s: %v",
			s.endpoint, clientCertKey, clientKeyKey, err)
	}
	s.connectArgs.TLSClientCert = clientCert
	s.connectArgs.TLSClientKey = clientKey
	s.connectArgs.TLSServerCert = cmp.Or(secrets[serverCertKey+"_"+name], secrets[serverCertKey])
	return s, nil
}
