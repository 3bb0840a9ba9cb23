package e2e_test

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// croft ARG...
//
// cmdCroft runs croft, which must succeed.
func cmdCroft(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		ts.Fatalf("say which code it should exit with: exits N ARG...")
	}
	ts.Check(execCroft(ts, args...))
}

// exits N ARG...
//
// cmdExits runs croft, which must exit with the code N.
func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	wantCode := args[0]
	err := execCroft(ts, args[1:]...)
	if err == nil || err.Error() != "exit status "+wantCode {
		ts.Fatalf("it ended with %v, not %s", err, wantCode)
	}
}

// [!] sh SCRIPT
//
// cmdSh runs a shell script where croft runs.
func cmdSh(ts *testscript.TestScript, negated bool, args []string) {
	err := execShell(ts, args)
	checkOutcome(ts, negated, err)
}

// until SCRIPT
//
// cmdUntil repeats a shell script until it succeeds.
func cmdUntil(ts *testscript.TestScript, _ bool, args []string) {
	commandPoller.NoError(ts, func() error {
		return execShell(ts, args)
	})
}

// [!] inside ID SCRIPT
//
// cmdInside runs a shell script as the root user of an oci machine.
func cmdInside(ts *testscript.TestScript, negated bool, args []string) {
	machineID := args[0]
	script := args[1]
	pid := homeOf(ts).machinePID("supervisor", machineID)
	err := ts.Exec("nsenter", "--target", strconv.Itoa(pid),
		"--user", "--mount", "--pid", "--ipc", "--uts", "--cgroup", "--root", "--wd",
		"/bin/sh", "-ec", script)
	checkOutcome(ts, negated, err)
}

// checkOutcome fails the script unless a command has succeeded or, if it is negated, has failed.
func checkOutcome(ts *testscript.TestScript, negated bool, err error) {
	if negated && err == nil {
		ts.Fatalf("it succeeded, and should have failed")
	}
	if !negated && err != nil {
		ts.Fatalf("it ended with %v", err)
	}
}

// execAs runs a program through the command in $AS, if there is one. A script sets that variable to
// act as another user, or on an island.
func execAs(ts *testscript.TestScript, program string, args ...string) error {
	prefix := strings.Fields(ts.Getenv("AS"))
	command := slices.Concat(prefix, []string{program}, args)
	return ts.Exec(command[0], command[1:]...)
}

// execCroft runs the croft that is first on the script's PATH.
func execCroft(ts *testscript.TestScript, args ...string) error {
	return execAs(ts, "croft", args...)
}

// execShell joins the words into one shell script, and runs it.
func execShell(ts *testscript.TestScript, words []string) error {
	return execAs(ts, "sh", "-ec", strings.Join(words, " "))
}
