package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"
	"github.com/stretchr/testify/require"
)

// nobody is the user that runs the server when the tests run as root, since PostgreSQL refuses root.
const nobody = 65534

// postgresPassword is in each URL, so that tests can look for it in logs. Only PgBouncer checks it.
const postgresPassword = "the-databases-password"

// Postgres is a PostgreSQL server on loopback, with its data in a directory of its own.
type Postgres struct {
	dataDir    string
	programDir string
	port       string

	// fsync is "on" or "off".
	fsync string

	// server is nil while the server is stopped.
	server *exec.Cmd

	// databases counts those that NewDatabase has made.
	databases atomic.Int64
}

// postgresProgramDir finds the directory of initdb. It prefers PATH, then the newest of Debian's,
// which are not on PATH, and then the one that make parts has installed.
func postgresProgramDir() (string, error) {
	if onPath, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(onPath), nil
	}
	if debians := glob("/usr/lib/postgresql/*/bin/initdb"); len(debians) > 0 {
		return filepath.Dir(debians[len(debians)-1]), nil
	}
	installed := installedDir("postgresql")
	if _, err := os.Stat(filepath.Join(installed, "initdb")); err != nil {
		return "", errors.New("PostgreSQL's server is not installed")
	}
	return installed, nil
}

// NewPostgres starts a server for one test.
func NewPostgres(t *testing.T) *Postgres {
	t.Helper()
	Need(t, "postgres")
	p, err := StartPostgres()
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// StartPostgres starts a new server whose commits survive its own crash, but not the host's.
func StartPostgres() (*Postgres, error) {
	return startPostgres("", "off")
}

// StartDurablePostgres starts a new server with the default settings, below a directory that any
// user can enter.
func StartDurablePostgres(parentDir string) (*Postgres, error) {
	return startPostgres(parentDir, "on")
}

func startPostgres(parentDir, fsync string) (*Postgres, error) {
	programDir, err := postgresProgramDir()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dataDir, err := os.MkdirTemp(parentDir, "croft-postgres-")
	if err != nil {
		return nil, err
	}

	p := &Postgres{dataDir: dataDir, programDir: programDir, port: port, fsync: fsync}
	if err := p.initializeAndStart(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Postgres) initializeAndStart() error {
	if os.Geteuid() == 0 {
		if err := os.Chown(p.dataDir, nobody, nobody); err != nil {
			return err
		}
	}
	initdb := p.command("initdb", "--no-sync", "--auth=trust", "--username=croft", "--encoding=UTF8", "--locale=C")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %v\n%s", err, output)
	}
	return p.Start()
}

// command returns one of PostgreSQL's programs, to be run on the server's data.
func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.programDir, program), append([]string{"-D", p.dataDir}, args...)...)
	command.Dir = p.dataDir
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// Start starts a server that is stopped, and returns once it answers.
func (p *Postgres) Start() error {
	// The empty -k leaves the server without a Unix socket.
	server := p.command("postgres", "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", "fsync="+p.fsync)
	if err := server.Start(); err != nil {
		return err
	}
	p.server = server

	deadline := time.Now().Add(time.Minute)
	for {
		err := Exec(p.url("postgres"), "SELECT 1")
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Stop ends the server as a crash would, so what was committed is left to its recovery.
func (p *Postgres) Stop() {
	if p.server == nil {
		return
	}
	_ = p.server.Process.Signal(syscall.SIGQUIT)
	_ = p.server.Wait()
	p.server = nil
}

// Close stops the server, and removes its data.
func (p *Postgres) Close() {
	p.Stop()
	_ = os.RemoveAll(p.dataDir)
}

func (p *Postgres) url(database string) string {
	return "postgres://croft:" + postgresPassword + "@127.0.0.1:" + p.port + "/" + database + "?sslmode=disable"
}

// NewDatabase creates an empty database, and returns its URL.
func (p *Postgres) NewDatabase() (string, error) {
	name := "croft" + strconv.FormatInt(p.databases.Add(1), 10)
	if err := Exec(p.url("postgres"), "CREATE DATABASE "+name); err != nil {
		return "", err
	}
	return p.url(name), nil
}

// Exec runs SQL in a PostgreSQL database, on a connection of its own.
func Exec(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, statement)
	return err
}
