package e2e_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

var inVirtualMachine = flag.Bool("vm", false, "also test on Debian 13, in a virtual machine")

// The type qemu boots Debian 13, which then is the host for the rest of Croft. This takes minutes without
// KVM, and so runs only in make test-vm. There are two scripts, so that they can share two cores.
func TestOnARealHost(t *testing.T) {
	if !*inVirtualMachine {
		t.Skip("make test-vm runs this")
	}
	parts.Need(t, "root", "mmdebstrap", "qemu-system-x86_64")
	output, err := exec.CommandContext(t.Context(), parts.Script("debian-image")).CombinedOutput()
	require.NoError(t, err, string(output))

	params := scriptParams(t, parts.Path())
	params.Dir = filepath.Join("testdata", "vm")
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("DEBIAN", filepath.Join(parts.Root(), "bin", "debian-13"))
		env.Setenv("FILES", filepath.Join(parts.Root(), "testing", "e2e", "testdata", "vm", "files"))
		return setUp(env)
	}
	testscript.Run(t, params)
}
