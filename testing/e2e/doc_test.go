// Package e2e_test runs the real binary, on real runc and real processes.
//
// Most tests are the scripts in testdata, which testscript runs. Each script has a directory of its
// own, $WORK, with a CROFT_HOME in it. Begin with scripts_test.go, whose table lists the commands
// that a script can use. The comment of each command begins with its usage.
//
// The tests that are written in Go are in kills_test.go and jobs_test.go.
package e2e_test
