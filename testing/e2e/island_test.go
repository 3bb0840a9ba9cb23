package e2e_test

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// island has all later commands run on a host of their own.
func island(ts *testscript.TestScript, _ bool, _ []string) {
	need(ts, false, []string{"root", "ip", "nsenter", "unshare"})
	i, err := parts.StartIsland(ts.Getenv("WORK"))
	ts.Check(err)
	ts.Setenv("AS", strings.Join(i.Enter(), " "))
	ts.Defer(func() {
		_ = execCroft(ts, []string{"down", "--destroy", "--destroy-stacks", "--force", "--yes", "--timeout=20s"})
		i.Stop()
		_ = os.RemoveAll(homeOf(ts).dir) // its controller must not be started anywhere else
	})
}

// sh SCRIPT runs a script where croft runs.
func shell(ts *testscript.TestScript, negated bool, args []string) {
	if err := execAs(ts, "sh", "-ec", strings.Join(args, " ")); negated == (err == nil) {
		ts.Fatalf("it ended with %v", err)
	}
}

// until SCRIPT runs a script until it succeeds.
func until(ts *testscript.TestScript, _ bool, args []string) {
	await(ts, func() bool { return execAs(ts, "sh", "-ec", strings.Join(args, " ")) == nil })
}

// engines lets the controller find tofu and terraform, and no provider.
func engines(ts *testscript.TestScript, _ bool, _ []string) {
	env, err := parts.EngineEnv(ts.Getenv("WORK"), "")
	ts.Check(err)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if name == "PATH" {
			value = ts.Getenv("PATH") + ":" + value
		}
		ts.Setenv(name, value)
	}
	ts.Setenv("CHECKPOINT_DISABLE", "1")
}
