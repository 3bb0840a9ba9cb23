package production_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A dashboardSuite is a controller and a browser that some subtests use in turn, because both are slow to start.
type dashboardSuite struct {
	home    *home
	browser browser
}

func newDashboardSuite(t *testing.T, upFlags ...string) dashboardSuite {
	s := dashboardSuite{home: newHome(t), browser: newBrowser(t)}
	s.home.up(upFlags...)
	return s
}

// run runs a subtest, with a home and a browser that report to it. The home's commands are about the
// named model, which the subtest adds unless it is "default".
func (s dashboardSuite) run(name, model string, test func(t *testing.T, h *home, b browser)) {
	s.home.t.Run(name, func(t *testing.T) {
		env := append(slices.Clone(s.home.env), "CROFT_MODEL="+model)
		h := &home{t: t, dir: s.home.dir, env: env}
		test(t, h, browser{t: t, ctx: s.browser.ctx})
	})
}

// freezeController stops the controller's process until thaw is called, or the test ends.
func (h *home) freezeController() (thaw func()) {
	h.signalController(syscall.SIGSTOP)
	thaw = func() { h.signalController(syscall.SIGCONT) }
	h.t.Cleanup(thaw)
	return thaw
}

// countAudited returns how often the audit log of a model has an action.
func (h *home) countAudited(model, action string) int {
	h.t.Helper()
	return strings.Count(h.croft("audit", "-m", model), action)
}

// switchedCloudScript is a plugin whose instances boot nothing. Files beside it switch its faults on.
const switchedCloudScript = `#!/bin/sh
request=$(cat)
field() { printf %s "$request" | sed "s/.*\"$1\":\"\([^\"]*\).*/\1/"; }
fail() { echo "{\"error\": \"$(cat "$1")\", \"kind\": \"permanent\", \"created\": false}"; exit 1; }
cd "$(dirname "$0")"
case $1 in
start)
	[ -e start-error ] && fail start-error
	echo "{\"id\": \"vm-$(field machine)-$$\"}" ;;
list)
	[ -e list-error ] && fail list-error
	tags="{\"croft-controller\": \"$(field controller)\", \"croft-model\": \"$(field model)\", \"croft-owner\": \"cloud\"}"
	echo "{\"instances\": [$(seq "$(cat strays)" | sed "s/.*/{\"id\": \"stray-&\", \"tags\": $tags}/" | paste -sd, -)]}" ;;
esac
`

// A switchedCloud is a cloud whose faults a test switches on and off.
type switchedCloud struct {
	home *home
	name string
}

// addSwitchedModel adds a model, and a cloud of the same name that has no fault yet.
func (h *home) addSwitchedModel(name string) switchedCloud {
	h.t.Helper()
	c := switchedCloud{home: h, name: name}
	c.listStrays(0)
	h.croft("cloud", "add", name, "--type=plugin", "program="+h.write(name+"/cloud", switchedCloudScript))
	h.croft("model", "add", name, "--cloud="+name)
	return c
}

func (c switchedCloud) listStrays(count int) {
	c.home.write(c.name+"/strays", fmt.Sprint(count))
}

// fail has every call of a verb fail with a message, until mend is called.
func (c switchedCloud) fail(verb, message string) {
	c.home.write(c.name+"/"+verb+"-error", message)
}

func (c switchedCloud) mend(verb string) {
	require.NoError(c.home.t, os.Remove(c.home.path(c.name+"/"+verb+"-error")))
}
