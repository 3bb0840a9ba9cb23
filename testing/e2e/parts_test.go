package e2e_test

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// need PART...
//
// cmdNeed skips the script unless it can have all the parts, which parts.Check lists.
func cmdNeed(ts *testscript.TestScript, _ bool, args []string) {
	needParts(ts, args...)
}

// needParts is like parts.Need, for a script.
func needParts(ts *testscript.TestScript, names ...string) {
	for _, name := range names {
		if err := parts.Check(name); err != nil {
			parts.Lacking(testOf(ts), "e2e/"+ts.Name(), err.Error())
		}
	}
}

// postgres VARIABLE...
//
// cmdPostgres starts a server, and gives each variable the URL of an empty database.
func cmdPostgres(ts *testscript.TestScript, _ bool, args []string) {
	server, err := parts.StartPostgres()
	ts.Check(err)
	ts.Defer(server.Close)
	for _, variable := range args {
		url, err := server.NewDatabase()
		ts.Check(err)
		ts.Setenv(variable, url)
	}
}

// engines
//
// cmdEngines lets the controller find tofu and terraform. They find no provider.
func cmdEngines(ts *testscript.TestScript, _ bool, _ []string) {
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
