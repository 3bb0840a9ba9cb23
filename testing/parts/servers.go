package parts

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/testfiles"
	"github.com/croftworks/croft/testing/wait"
)

// unpackedDir returns where make parts unpacks Debian's packages of servers. Installing those would
// start their services.
func unpackedDir() string {
	return filepath.Join(Root(), "bin", "debian")
}

// findUnpacked returns the path of a program that make parts has unpacked, or else of the system's.
func findUnpacked(name string) (string, error) {
	if unpacked := glob(filepath.Join(unpackedDir(), "usr", "*bin", name)); len(unpacked) > 0 {
		return unpacked[0], nil
	}
	return findProgram(name, "/usr/sbin")
}

// Command returns a command for "pgbouncer", "haproxy" or "promtool", which is killed when the test
// ends.
func Command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	Need(t, program)
	path, err := findUnpacked(program)
	require.NoError(t, err)

	command := exec.CommandContext(t.Context(), path, args...)
	libraryDirs := glob(filepath.Join(unpackedDir(), "usr", "lib", "*-linux-*"))
	command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraryDirs, ":"))
	return command
}

// startServer starts a command, and returns once it listens on an address. The test fails if the
// server exits before the test ends. If the test fails, the server's output is logged.
func startServer(t *testing.T, server *exec.Cmd, address string) {
	t.Helper()
	name := filepath.Base(server.Path)
	var output bytes.Buffer
	server.Stdout = &output
	server.Stderr = &output
	require.NoError(t, server.Start())

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // Any exit is a failure, until the end of the test's context kills the server.
		if t.Context().Err() == nil {
			t.Errorf("%s has ended early: %s", name, server.ProcessState)
		}
	}()
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Logf("%s said:\n%s", name, &output)
		}
	})
	require.NoError(t, awaitServer(address, exited))
}

const errServerExited = errors.ConstError("the server has exited")

// awaitServer waits until a server listens on an address. It fails as soon as the server has
// exited, even if something else listens there.
func awaitServer(address string, exited <-chan struct{}) error {
	hasExited := func() bool {
		select {
		case <-exited:
			return true
		default:
			return false
		}
	}
	poller := wait.Poller{Timeout: time.Minute, Interval: 10 * time.Millisecond}
	err := poller.Poll(func() error {
		if hasExited() {
			return nil
		}
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if hasExited() {
		return errServerExited
	}
	return err
}

// StartHAProxy runs HAProxy until the test ends. The config must bind the given address.
func StartHAProxy(t *testing.T, config, address string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	testfiles.Write(t, path, config)

	// With -db it stays in the foreground.
	startServer(t, Command(t, "haproxy", "-db", "-f", path), address)
}

// pgBouncerConfig takes PostgreSQL's port, PgBouncer's port, the file of users, and further settings.
const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
%s
`

// NewPooledDatabase creates an empty database, and runs PgBouncer in front of it until the test ends.
// The settings are lines of the section [pgbouncer]. It returns the database's URL at PgBouncer.
func (p *Postgres) NewPooledDatabase(t *testing.T, settings string) string {
	t.Helper()
	directURL, err := p.NewDatabase()
	require.NoError(t, err)
	port, err := FreePort()
	require.NoError(t, err)

	dir := SharedDir(t)
	usersPath := filepath.Join(dir, "users")
	testfiles.Write(t, usersPath, `"croft" "`+postgresPassword+`"`+"\n")
	require.NoError(t, os.Chmod(usersPath, 0o644))
	configPath := filepath.Join(dir, "pgbouncer.ini")
	testfiles.Write(t, configPath, fmt.Sprintf(pgBouncerConfig, p.port, port, usersPath, settings))

	args := []string{configPath}
	if os.Geteuid() == 0 {
		// PgBouncer refuses to run as root.
		args = []string{"--user=nobody", configPath}
	}
	startServer(t, Command(t, "pgbouncer", args...), "127.0.0.1:"+port)
	return strings.Replace(directURL, "127.0.0.1:"+p.port, "127.0.0.1:"+port, 1)
}
