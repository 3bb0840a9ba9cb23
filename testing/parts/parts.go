// Package parts finds or makes the real parts that tests run on. It is not offered
// to other programs.
package parts

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/oci"
)

// Skipper is the part of a test that can give up on it.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Lacking skips a test for want of a part, and has make test say so. In CI it
// fails the test.
func Lacking(t Skipper, name, why string) {
	if os.Getenv("CI") == "true" {
		t.Fatal("a part is missing: " + why)
	}
	if skips, err := os.OpenFile(os.Getenv("CROFT_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = fmt.Fprintf(skips, "%s: %s\n", name, why)
		_ = skips.Close()
	}
	t.Skip(why)
}

// Check says why a part cannot be had: "oci", "root", "providers", "moto", "cni", "postgres", "history", or the name of a program.
func Check(part string) error {
	switch part {
	case "oci":
		return probeOCI()
	case "tofu", "terraform":
		_, err := Engine(part)
		return err
	case "postgres":
		_, err := postgresPrograms()
		return err
	case "moto":
		_, err := motoServer()
		return err
	case "providers":
		_, err := Providers()
		return err
	case "cni":
		if found, _ := filepath.Glob("/usr/lib*/cni/bridge"); len(found) == 0 {
			return fmt.Errorf("the CNI plugins are not installed")
		}
		return nil
	case "history":
		_, err := ReleaseCommit("v1")
		return err
	case "root":
		if os.Geteuid() != 0 {
			return fmt.Errorf("it needs root")
		}
		return nil
	}
	if _, err := exec.LookPath("/usr/sbin/" + part); err == nil {
		return nil
	}
	_, err := exec.LookPath(part)
	return err
}

var probeOCI = sync.OnceValue(func() error { return oci.Probe(context.Background(), os.TempDir()) })

// Need gives up on a test unless it can have the parts. With go test -short, as in make
// test-quick, no test gets any part.
func Need(t *testing.T, parts ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("the quick tests use no parts")
	}
	for _, part := range parts {
		if err := Check(part); err != nil {
			Lacking(t, t.Name(), err.Error())
		}
	}
}

// Root returns the top of the repository.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // without one, nothing will be found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

// Croft builds the static binary in a directory that any user can reach, and
// returns its path.
func Croft(t *testing.T) string {
	t.Helper()
	path, err := Build(t.Context(), SharedDir(t))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// RunWithCroft builds the static binary once, stores its path, and runs a package's tests.
func RunWithCroft(m *testing.M, path *string) {
	dir, err := os.MkdirTemp("", "croft-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if *path, err = Build(context.Background(), dir); err != nil {
		panic(err)
	}
	m.Run()
}

// Build builds the static binary in dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s", "-o", dir, "./cmd/croft")
	build.Dir, build.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if said, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build croft: %v\n%s", err, said)
	}
	path := filepath.Join(dir, "croft")
	return path, os.Chmod(path, 0o755)
}

// SharedDir returns a temporary directory that any user can enter.
func SharedDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "croft-test-") //nolint:usetesting // t.TempDir is below a private directory
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// ServeAgent serves a file on loopback as a controller serves its agent, and
// nothing else. Intercept may answer a request in its place.
func ServeAgent(t *testing.T, path string, intercept func(http.ResponseWriter) bool) launch.Controller {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	digest := sha256.Sum256(content)
	sum, ca := hex.EncodeToString(digest[:]), NewCA(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != launch.BinaryPath+sum {
			http.NotFound(w, r)
		} else if intercept == nil || !intercept(w) {
			_, _ = w.Write(content)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Listener = tls.NewListener(server.Listener, ca.ServerConfig("", nil))
	server.Start()
	t.Cleanup(server.Close)
	return launch.Controller{
		Addresses: []string{server.Listener.Addr().String()}, CACert: ca.CertPEM(),
		Binaries: []launch.Binary{{Platform: launch.Here(), SHA256: sum}},
	}
}

// NewCA returns a new certificate authority.
func NewCA(t *testing.T) *pki.CA {
	t.Helper()
	data, err := pki.NewCA()
	if err != nil {
		t.Fatal(err)
	}
	ca, err := pki.LoadCA(data)
	if err != nil {
		t.Fatal(err)
	}
	return ca
}
