package e2e_test

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// island
//
// cmdIsland has all later commands run on a parts.Island, which stands in for a host of their own.
func cmdIsland(ts *testscript.TestScript, _ bool, _ []string) {
	needParts(ts, "root", "ip", "nsenter", "unshare")
	island, err := parts.StartIsland(ts.Getenv("WORK"))
	ts.Check(err)
	ts.Setenv("AS", strings.Join(island.Enter(), " "))
	ts.Defer(func() {
		// This fails if the script has destroyed its home already.
		_ = execCroft(ts, "down", "--destroy", "--destroy-stacks", "--force", "--yes", "--timeout=20s")
		island.Stop()

		// Without the home, the clean-up that follows cannot start its controller outside the island.
		_ = os.RemoveAll(homeOf(ts).dir)
	})
}
