package lxd

import (
	"cmp"
	"context"
	"crypto/tls"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lxd "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// A server is an LXD, or a cluster of them.
type server struct {
	name, endpoint, project string
	remote                  bool
	args                    lxd.ConnectionArgs

	// turn is held to connect and to prepare, so that starts which come together do each once.
	turn  chan struct{}
	known atomic.Pointer[connection]
}

// A connection is a client of one project, and what its server said when it was made.
type connection struct {
	lxd.InstanceServer
	server *server
	about  api.ServerEnvironment

	// restricted is set if the project forbids devices and nesting.
	restricted bool
	until      time.Time
}

const (
	connectPatience = 20 * time.Second

	// memory is how long what a server said of itself is good for.
	memory = time.Minute
)

func (s *server) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case s.turn <- struct{}{}:
		return func() { <-s.turn }, nil
	case <-ctx.Done():
		return nil, errors.Trace(ctx.Err())
	}
}

// connect returns a client whose calls end with ctx.
func (s *server) connect(ctx context.Context) (connection, error) {
	fresh := func() bool { c := s.known.Load(); return c != nil && time.Now().Before(c.until) }
	if !fresh() {
		patient, cancel := context.WithTimeout(ctx, connectPatience)
		defer cancel()
		done, err := s.takeTurn(patient)
		if err != nil {
			return connection{}, errors.Annotate(err, "LXD does not answer")
		}
		defer done()
		if !fresh() {
			c, err := s.dial(patient)
			if err != nil {
				return c, err
			}
			s.known.Store(&c)
		}
	}
	return s.known.Load().within(ctx), nil
}

func (c connection) within(ctx context.Context) connection {
	// UseProject makes a copy, and WithContext does not.
	c.InstanceServer = c.UseProject(c.server.project).(*lxd.ProtocolLXD).WithContext(ctx)
	return c
}

func (s *server) dial(ctx context.Context) (c connection, err error) {
	c, args := connection{server: s, until: time.Now().Add(memory)}, s.args
	if s.remote {
		c.InstanceServer, err = lxd.ConnectLXD(s.endpoint, &args)
	} else {
		c.InstanceServer, err = lxd.ConnectLXDUnix(cmp.Or(s.endpoint, snapSocket()), &args)
	}
	if err != nil {
		return c, &environs.Error{Kind: environs.Permanent, Err: err}
	}
	c = c.within(ctx)
	about, _, err := c.GetServer()
	if err != nil {
		return c, classify(err)
	}
	if about.Auth != "trusted" {
		return c, refusef(environs.Credential, "LXD does not trust the client's certificate; on the server, run: lxc config trust add FILE")
	}
	project, _, err := c.GetProject(s.project)
	if notFound(err) {
		return c, refusef(environs.Permanent, "LXD has no project %q; make it with: lxc project create %[1]s", s.project)
	}
	if err != nil {
		return c, classify(err)
	}
	c.about, c.restricted = about.Environment, project.Config["restricted"] == "true"
	return c, nil
}

// snapSocket returns the socket of an LXD from a snap, which the client passes over for a
// user who may not use it, and then takes for one that is not installed.
func snapSocket() string {
	const path = "/var/snap/lxd/common/lxd/unix.socket"
	if _, err := os.Stat(path); err != nil || os.Getenv("LXD_SOCKET")+os.Getenv("LXD_DIR") != "" {
		return ""
	}
	return path
}

// id returns that of the instance with a name on the server.
func (s *server) id(name string) instance.ID {
	return instance.ID(strings.TrimPrefix(s.name+":"+name, ":"))
}

func (c connection) clustered() bool { return c.about.ServerClustered }

// blame names the server in an error, if there are several.
func (s *server) blame(err error) error {
	if err == nil || s.name == "" {
		return err
	}
	return errors.Annotatef(err, "server %s", s.name)
}

// await waits for what a call has begun.
func await(ctx context.Context) func(lxd.Operation, error) error {
	return func(op lxd.Operation, err error) error {
		if err == nil {
			err = op.WaitContext(ctx)
		}
		return classify(err)
	}
}

// settle waits for the operations on an instance that a call which was cut short has left running.
func (c connection) settle(ctx context.Context, name string) error {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		all, err := c.GetOperations()
		busy := slices.ContainsFunc(all, func(op api.Operation) bool {
			return op.Class == api.OperationClassTask && !op.StatusCode.IsFinal() && slices.ContainsFunc(op.Resources["instances"], func(url string) bool {
				url, _, _ = strings.Cut(url, "?")
				return path.Base(url) == name
			})
		})
		if !busy {
			return classify(err)
		}
	}
	return errors.Trace(ctx.Err())
}

func notFound(err error) bool { return api.StatusErrorCheck(err, http.StatusNotFound) }

func refusef(kind environs.ErrorKind, format string, args ...any) error {
	return &environs.Error{Kind: kind, Err: errors.Errorf(format, args...)}
}

// classify gives an error its kind. That of an operation is only words.
func classify(err error) error {
	if err == nil {
		return nil
	}
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(err.Error()), w) })
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return refusef(environs.Permanent, "LXD is not installed, or does not run (%v); install it, as with snap install lxd, or for a cloud name its socket with endpoint=PATH", errors.Unwrap(err))
	case errors.Is(err, fs.ErrPermission):
		return refusef(environs.Permanent, "this user may not use LXD (%v); add it to the group lxd", errors.Unwrap(err))
	case errors.HasType[*tls.CertificateVerificationError](err):
		return refusef(environs.Credential, "%v; put the server's own certificate in the credential's %s", errors.Unwrap(err), serverCertKey)
	case api.StatusErrorCheck(err, http.StatusUnauthorized, http.StatusForbidden) && says("not authorized", "untrusted"):
		return &environs.Error{Kind: environs.Credential, Err: err}
	case api.StatusErrorCheck(err, http.StatusTooManyRequests):
		return &environs.Error{Kind: environs.Throttled, Err: err}
	case says("reached maximum", "no space left", "quota exceeded", "is offline", "is evacuated", "no suitable cluster member"):
		return &environs.Error{Kind: environs.Capacity, Err: err}
	case says("image couldn't be found", "image not found"):
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	return err
}
