package lxd

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"time"

	lxd "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

const (
	connectTimeout = 20 * time.Second

	// connectionLifetime is how long a connection is reused. After that, the server is asked about
	// itself again, since it may have joined a cluster or restricted the project.
	connectionLifetime = time.Minute
)

// A server is one LXD, or one cluster of them.
type server struct {
	// name is the server's zone. It is empty unless the server comes from the setting "servers".
	name string

	// endpoint is a URL if overHTTPS is set. Otherwise it is the path of a socket on this host, or
	// empty for the usual socket.
	endpoint  string
	overHTTPS bool

	project     string
	connectArgs lxd.ConnectionArgs

	// setUpLock is held while connecting, and while creating a storage pool or a bridge, so that
	// concurrent starts do each of those once. It is a channel, so that a caller can stop waiting.
	setUpLock chan struct{}

	cachedConnection atomic.Pointer[connection]
}

// A connection is a client for the cloud's project, with what the server has said about itself.
type connection struct {
	lxd.InstanceServer
	server *server
	info   api.ServerEnvironment

	// restricted is set if the project forbids devices of the host, and nesting.
	restricted bool

	expires time.Time
}

func (c connection) isCluster() bool { return c.info.ServerClustered }

// inZone returns a client whose calls go to one member of a cluster. For a server that is no
// cluster, the zone is ignored.
func (c connection) inZone(zone string) lxd.InstanceServer {
	if !c.isCluster() {
		return c.InstanceServer
	}
	return c.UseTarget(zone)
}

// withContext returns a copy of the connection, whose calls end when ctx does.
func (c connection) withContext(ctx context.Context) connection {
	// WithContext changes the client on which it is called, so UseProject first makes a copy.
	client := c.UseProject(c.server.project).(*lxd.ProtocolLXD)
	c.InstanceServer = client.WithContext(ctx)
	return c
}

// connect returns a connection whose calls end when ctx does.
func (s *server) connect(ctx context.Context) (connection, error) {
	if conn, ok := s.unexpiredConnection(); ok {
		return conn.withContext(ctx), nil
	}

	dialCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	unlock, err := s.lockSetUp(dialCtx)
	if err != nil {
		return connection{}, errors.Annotate(err, "LXD does not answer")
	}
	defer unlock()

	// Another call may have connected while this one waited for the lock.
	if conn, ok := s.unexpiredConnection(); ok {
		return conn.withContext(ctx), nil
	}
	conn, err := s.dial(dialCtx)
	if err != nil {
		return connection{}, err
	}
	s.cachedConnection.Store(&conn)
	return conn.withContext(ctx), nil
}

func (s *server) unexpiredConnection() (connection, bool) {
	cached := s.cachedConnection.Load()
	if cached == nil || !time.Now().Before(cached.expires) {
		return connection{}, false
	}
	return *cached, true
}

// lockSetUp waits for the server's setUpLock, or fails when ctx ends.
func (s *server) lockSetUp(ctx context.Context) (unlock func(), err error) {
	select {
	case s.setUpLock <- struct{}{}:
		return func() { <-s.setUpLock }, nil
	case <-ctx.Done():
		return nil, errors.Trace(ctx.Err())
	}
}

// dial makes a new connection, and checks that the server trusts the client and has the project.
func (s *server) dial(ctx context.Context) (connection, error) {
	client, err := s.newClient()
	if err != nil {
		return connection{}, &environs.Error{Kind: environs.Permanent, Err: err}
	}
	conn := connection{InstanceServer: client, server: s, expires: time.Now().Add(connectionLifetime)}
	conn = conn.withContext(ctx)

	description, _, err := conn.GetServer()
	if err != nil {
		return connection{}, classify(err)
	}
	if description.Auth != "trusted" {
		return connection{}, errorOfKindf(environs.Credential,
			"LXD does not trust the client's certificate; on the server, run: lxc config trust add FILE")
	}
	conn.info = description.Environment

	project, _, err := conn.GetProject(s.project)
	if isNotFound(err) {
		return connection{}, errorOfKindf(environs.Permanent,
			"LXD has no project %q; make it with: lxc project create %[1]s", s.project)
	}
	if err != nil {
		return connection{}, classify(err)
	}
	conn.restricted = project.Config["restricted"] == "true"
	return conn, nil
}

// newClient returns a client for the server's endpoint, without calling the server.
func (s *server) newClient() (lxd.InstanceServer, error) {
	args := s.connectArgs
	if s.overHTTPS {
		return lxd.ConnectLXD(s.endpoint, &args)
	}
	return lxd.ConnectLXDUnix(cmp.Or(s.endpoint, snapSocket()), &args)
}

// snapSocket returns the socket of an LXD that was installed as a snap. It returns "" if there is
// none, or if the environment names another socket.
//
// LXD's client would find the snap's socket itself, but skips it for a user who may not use it.
// That user would then be told that LXD is not installed, and not that a permission is missing.
func snapSocket() string {
	const path = "/var/snap/lxd/common/lxd/unix.socket"
	if os.Getenv("LXD_SOCKET") != "" || os.Getenv("LXD_DIR") != "" {
		return ""
	}
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// annotate puts the server's name in front of an error, if the server has a name.
func (s *server) annotate(err error) error {
	if s.name == "" {
		return err
	}
	return errors.Annotatef(err, "server %s", s.name)
}
