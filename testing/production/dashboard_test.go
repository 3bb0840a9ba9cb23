package production_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/testing/parts"
)

// htmlPattern matches the HTML that the tests put in logs, errors and plans. The dashboard must show it as text.
const htmlPattern = `<img src=x onerror=alert\(1\)>`

func TestTheDashboardPlotsDemandAgainstMachines(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	b := newBrowser(t)
	h.up("--no-executor")
	h.croft("apply", h.write("fleet.yaml", "{model: ci, cloud: {name: bare, type: process}, pools: {web: {scale: {max: 2}}}}"))
	h.croft("pool", "demand", "web", "5", "--for", "1h", "-m", "ci")

	b.open(h.croft("dashboard", "-m", "ci"))
	b.awaitText(`2 of 2 ready`, `jobs running\s*jobs waiting\s*machines`)
	poller.True(t, "the plot has the demand", func() bool {
		return strings.Contains(b.evaluate("document.querySelector('.demand svg').ariaLabel"), "pool web has had at most 5 jobs and")
	})
	b.checkLayout("demand")
}

func TestAMemberClaimsStopsStartsAndExtendsAMachineInTheDashboard(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	b := newBrowser(t)
	h.up("--no-executor")
	h.croft("apply", "--wait", h.write("fleet.yaml", `
model: boxes
cloud: {name: bare, type: process}
pools:
  dev: {count: 2, min-ready: 0s, claims: {max-time: 1d}}
`))
	h.croft("machine", "claim", "dev", "--name", "hidden", "-m", "boxes")
	member := h.withToken(h.croft("token", "create", "s1", "--role=member"))

	b.open(member.croft("dashboard", "-m", "boxes"))
	b.awaitText(`You have no machine`)
	b.press("Claim from pool dev")
	b.awaitText(`s1-dev.*from pool dev, until`)
	b.checkLayout("mine")
	assert.NotContains(t, b.evaluate("document.body.innerText"), "hidden")

	b.press("Stop s1-dev")
	b.press("Stop it")
	b.awaitText(`It is stopped`)
	b.press("Start s1-dev")
	b.awaitText(`s1-dev\s*\S\s*started`)

	b.press("Remove s1-dev")
	b.press("Remove it")
	b.awaitText(`You have no machine`)

	member.croft("machine", "claim", "dev", "--name", "short", "--for", "1h", "-m", "boxes")
	b.press("Extend short")
	b.awaitText(`Extended short`)
}

func TestAnOperatorRunsAFleetFromTheDashboard(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	b := newBrowser(t)
	h.up("--no-executor")
	fleetPath := h.write("fleet.yaml", `
model: ci
cloud: {name: bare, type: process}
pools:
  web: {count: 2, setup: "echo '<img src=x onerror=alert(1)>'; sleep 0.3", containers: [{count: 2, type: process}]}
`)
	h.croft("apply", "--wait", fleetPath)

	// The link logs the browser in, and its secret does not stay in the address.
	link := h.croft("dashboard", "-m", "ci")
	b.open(link)
	b.awaitText(`web.*2 of 2 ready`, `6\s*started`)
	assert.NotContains(t, b.evaluate("location.href"), "login")
	assert.Regexp(t, `^http://127\.0\.0\.1:`, link)

	b.submitField("Count of pool web", "3")
	b.awaitText(`3 of 3 ready`)
	b.checkLayout("fleet")

	// A confirmation covers only the machines that its question counted.
	b.submitField("Count of pool web", "2")
	b.awaitText(`That removes 1 machine`)
	h.croft("pool", "scale", "web", "4", "-m", "ci")
	b.press("Scale down")
	b.awaitText(`now has 4 machines, and not 3, so nothing was done`, `4 of 4 ready`)

	// A pool's view has its containers too.
	b.press("web")
	b.awaitText(`Pool web`, `Machines.*0/process/1`, `heal-after`)
	b.checkLayout("pool")
	b.press("Fleet")

	// A machine has a view of its own, and is removed only after a confirmation.
	b.press("0, started")
	b.awaitText(`Machine 0`, `History.*allocating`, `Log.*`+htmlPattern)
	b.checkLayout("machine")
	b.press("Remove machine 0")
	b.press("Go back")
	b.press("Remove machine 0")
	b.awaitText(`Remove machine 0, with its 2 containers\?`, `Pool web will replace it`)
	b.press("Remove it")
	b.awaitText(`Machine 0\s*○\s*removed`)

	// The model has views of its starts, its config and its workers.
	b.press("Starts")
	b.awaitText(`setup: \d`, `0/process/1`)
	b.checkLayout("starts")
	b.press("Config")
	b.submitField("num-provision-workers", "many")
	b.awaitText(`bad value for num-provision-workers`)
	b.submitField("harvest-limit", "3")
	b.awaitText(`Set harvest-limit`)
	b.checkLayout("config")
	b.press("Workers")
	b.awaitText(`model-manager.*ci.*environ-provisioner`)
	b.checkLayout("workers")

	// What was done in the dashboard is in the audit log.
	audit := h.croft("audit", "-m", "ci")
	assert.Equalf(t, 1, strings.Count(audit, "machine remove"), "the audit log has:\n%s", audit)
	assert.Contains(t, audit, "pool=web count=3")
	assert.Contains(t, audit, "harvest-limit=3")

	// A cloud's errors and its strays are shown, with their HTML as text.
	h.addFailingModel()
	dashboardURL, _, _ := strings.Cut(link, "#")
	b.open(dashboardURL + "#/failing/fleet")
	b.awaitText(`Needs attention.*✕\s*error.*` + htmlPattern)
	b.checkLayout("trouble")
	b.press("Details")
	b.awaitText(`agent pending, instance error`)
	b.checkLayout("details")
	b.press("Retry 0")
	b.awaitText(`Trying machine 0 again`)
	b.press("Strays")
	b.awaitText(`<b>stray</b>`)
	b.checkLayout("strays")

	// The page outlasts a restart of its controller.
	h.croft("down")
	b.awaitText(`The controller does not answer`)
	h.up("--no-executor")
	h.croft("model", "pause", "-m", "failing")
	b.press("Fleet")
	b.awaitText(`paused`)

	// The page draws only a few of 10,000 machines, and can find any of them.
	h.croft("machine", "add", "-m", "failing", "-n", "10000")
	b.awaitText(`10,00\d\s*starting`, `Show 500 of`)
	assert.LessOrEqual(t, b.countElements("*"), 2000, "the number of the page's elements")
	b.checkLayout("large")
	b.submitField("Find a machine", "machine-9999-")
	b.press("9999, starting")
	b.awaitText(`Machine 9999`)

	// A link works only once.
	b.press("Log out")
	b.awaitText(`You have logged out`)
	b.open(link)
	b.awaitText(`This link has been used`)
}

func TestAPlanIsReviewedAndAppliedInTheDashboardButNotByAViewer(t *testing.T) {
	parts.Need(t, "tofu")
	t.Parallel()
	h := newHome(t)
	b := newBrowser(t)
	h.up("--executor-no-download")
	modulePath := h.write("site/main.tf", `
variable "host" { default = "test" }
resource "terraform_data" "page" { input = "<img src=x onerror=alert(1)>" }
resource "terraform_data" "slow" {
  depends_on = [terraform_data.page]
  provisioner "local-exec" { command = "echo under way; exec sleep 100" }
}`)
	h.croft("template", "push", "site", filepath.Dir(modulePath))
	h.croft("stack", "add", "site", "--template=site")

	// A plan is made and applied, and the apply is canceled half way.
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press("site")
	b.press("Plan")
	b.awaitText(`2 to add`, `terraform_data.page will be created.*`+htmlPattern)
	b.checkLayout("plan")
	b.press("Apply this plan")
	b.press("Apply")
	b.awaitText(`Job 3: apply`, `50%`, `slow: under way`)
	b.checkLayout("job")
	b.press("Cancel")
	b.press("Cancel the job")
	b.awaitText(`Job 3: apply\s*○\s*canceled`)
	b.press("site")
	b.awaitText(`Resources.*terraform_data.page`)
	b.checkLayout("stack")

	// The review of somebody else's plan shows the settings that it would change.
	h.croft("stack", "plan", "site", "--var", "host=PROD")
	b.press("Stacks")
	b.press("4")
	b.awaitText(`Settings of the stack that change.*var.host.*\(not set\).*"PROD"`)

	// A viewer can read a plan, and has no button to press.
	token := h.croft("token", "create", "vera", "--role=viewer")
	viewer := h.withToken(token)
	b.open(viewer.croft("dashboard"))
	b.press("Stacks")
	b.press("2")
	b.awaitText(`vera`, `2 to add`)
	assert.Zero(t, b.countElements("main button"), "the number of a viewer's buttons")

	// A session ends with its token.
	h.croft("token", "revoke", "vera")
	b.press("Fleet")
	b.awaitText(`This session has ended`)
	h.croft("down")
}
