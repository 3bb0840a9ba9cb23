// Package parts finds, builds and starts the real things that tests run against: the croft binary,
// runc, PostgreSQL, PgBouncer, HAProxy, Gitea, the Terraform engines, and a stand-in for EC2. It
// is not offered to other programs.
//
// Begin with [Need], by which a test names what it cannot do without.
package parts

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/oci"
)

// Skipper is the part of a test that can give up on it.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Need skips a test unless it can have all the parts, which Check lists. With go test -short, as in
// make test-quick, no test gets any part.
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

// Lacking skips a test for want of a part, and has make test say so at its end. In CI, where every
// part must be there, it fails the test.
func Lacking(t Skipper, name, why string) {
	if os.Getenv("CI") == "true" {
		t.Fatal("a part is missing: " + why)
	}

	// The file is only there under make test.
	skips, err := os.OpenFile(os.Getenv("CROFT_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, _ = fmt.Fprintf(skips, "%s: %s\n", name, why)
		_ = skips.Close()
	}
	t.Skip(why)
}

// Check says why a part cannot be had, or returns nil. A part is the name of a program, or one of these:
//
//	oci        a runc that can start containers on this host
//	root       the rights of root
//	providers  a mirror with the provider hashicorp/random
//	moto       the stand-in for EC2
//	gitea      Gitea's server and its runner
//	cni        the CNI plugins
//	postgres   PostgreSQL's server
//	history    the commits of earlier releases
func Check(part string) error {
	var err error
	switch part {
	case "oci":
		err = probeOCI()
	case "root":
		err = checkRoot()
	case "tofu", "terraform":
		_, err = Engine(part)
	case "providers":
		_, err = Providers()
	case "moto":
		_, err = motoProgram()
	case "gitea":
		err = checkGitea()
	case "cni":
		err = checkCNI()
	case "postgres":
		_, err = postgresProgramDir()
	case "pgbouncer", "haproxy", "promtool":
		_, err = findUnpacked(part)
	case "history":
		_, err = ReleaseCommit("v1")
	default:
		_, err = findProgram(part, "/usr/sbin")
	}
	return err
}

var probeOCI = sync.OnceValue(func() error {
	return oci.Probe(context.Background(), os.TempDir())
})

func checkRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	return nil
}

func checkCNI() error {
	if len(glob("/usr/lib*/cni/bridge")) == 0 {
		return errors.New("the CNI plugins are not installed")
	}
	return nil
}
