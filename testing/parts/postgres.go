package parts

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Postgres is a PostgreSQL server on loopback, with its data in a directory of its own.
type Postgres struct {
	dir, programs, port, setting string
	server                       *exec.Cmd
	databases                    atomic.Int64
}

// postgresPrograms finds the directory of initdb, which Debian keeps off the PATH.
func postgresPrograms() (string, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if own, _ := filepath.Glob(filepath.Join(Root(), "bin/postgresql/bin/initdb")); len(found) == 0 {
		found = own
	}
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return "", fmt.Errorf("PostgreSQL's server is not installed")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// StartPostgres starts a new server whose commits survive its own crash, and not the host's.
func StartPostgres() (*Postgres, error) { return startPostgres("", "fsync=off") }

// StartDurablePostgres starts one with the default settings, below a directory that any user can enter.
func StartDurablePostgres(parent string) (*Postgres, error) { return startPostgres(parent, "fsync=on") }

func startPostgres(parent, setting string) (p *Postgres, err error) {
	p = &Postgres{setting: setting}
	if p.programs, err = postgresPrograms(); err != nil {
		return nil, err
	}
	if p.port, err = FreePort(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp(parent, "croft-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		err = os.Chown(p.dir, nobody, nobody)
	}
	if err == nil {
		if said, failed := p.command("initdb", "--no-sync", "--auth=trust", "--username=croft", "--encoding=UTF8", "--locale=C").CombinedOutput(); failed != nil {
			err = fmt.Errorf("initdb: %v\n%s", failed, said)
		}
	}
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		p.Close()
	}
	return p, err
}

// NewPostgres starts a server for one test.
func NewPostgres(t *testing.T) *Postgres {
	t.Helper()
	Need(t, "postgres")
	p, err := StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// FreePort returns a port of loopback that nothing listens on. It is below the range
// that the kernel hands out, so it stays free while its server restarts.
func FreePort() (string, error) {
	var err error
	for range 100 {
		port := strconv.Itoa(20_000 + rand.N(10_000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

// nobody runs the server for root, as whom it refuses to.
const nobody = 65534

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.programs, program), slices.Concat([]string{"-D", p.dir}, args)...)
	if command.Dir = p.dir; os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// Start starts a server that was stopped, and returns once it answers.
func (p *Postgres) Start() error {
	p.server = p.command("postgres", "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", p.setting)
	if err := p.server.Start(); err != nil {
		p.server = nil
		return err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := Exec(p.url("postgres"), "SELECT 1"); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Stop ends the server as a crash would: what was committed is left to its recovery.
func (p *Postgres) Stop() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

// Close stops the server, and removes its data.
func (p *Postgres) Close() {
	p.Stop()
	_ = os.RemoveAll(p.dir)
}

func (p *Postgres) url(database string) string {
	return "postgres://croft:the-databases-password@127.0.0.1:" + p.port + "/" + database + "?sslmode=disable"
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase() (string, error) {
	name := "croft" + strconv.FormatInt(p.databases.Add(1), 10)
	return p.url(name), Exec(p.url("postgres"), "CREATE DATABASE "+name)
}

// Exec runs SQL in a PostgreSQL database.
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
