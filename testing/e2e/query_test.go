package e2e_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// query FILTER WANT [ARG...]
// query FILTER >NAME [ARG...]
//
// cmdQuery passes the JSON of a croft command, which is status by default, through jq. The first
// form compares the result with WANT, and the second stores it in a variable.
func cmdQuery(ts *testscript.TestScript, _ bool, args []string) {
	filter := args[0]
	want := args[1]
	got := queryJSON(ts, filter, args[2:])
	if variable, ok := strings.CutPrefix(want, ">"); ok {
		ts.Setenv(variable, got)
		return
	}
	if got != want {
		ts.Fatalf("got %s", got)
	}
}

// eventually FILTER WANT [ARG...]
// eventually -log FILE TEXT
//
// cmdEventually repeats a query until its result is WANT. With -log, it waits until the home has a
// file of that name with the text in it.
func cmdEventually(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "-log" {
		awaitLogText(ts, args[1], args[2])
		return
	}

	filter := args[0]
	want := args[1]
	commandPoller.NoError(ts, func() error {
		if got := queryJSON(ts, filter, args[2:]); got != want {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
}

// awaitLogText waits until any file of a name in the home has the text.
func awaitLogText(ts *testscript.TestScript, fileName, text string) {
	commandPoller.NoError(ts, func() error {
		for _, path := range findFiles(homeOf(ts).dir, fileName) {
			if strings.Contains(ts.ReadFile(path), text) {
				return nil
			}
		}
		return fmt.Errorf("no file %s has %q", fileName, text)
	})
}

// queryJSON runs croft, and returns what a jq filter makes of its JSON. If croft or jq fails, the
// result is the error's text, so that a caller can try again.
func queryJSON(ts *testscript.TestScript, filter string, args []string) string {
	if len(args) == 0 {
		args = []string{"status"}
	}
	args = append(slices.Clone(args), "--format=json")
	if err := execCroft(ts, args...); err != nil {
		return err.Error()
	}

	jq := exec.Command("jq", "-cr", filter)
	jq.Stdin = strings.NewReader(ts.ReadFile("stdout"))
	output, _ := jq.CombinedOutput()
	return strings.TrimSpace(string(output))
}
