package production_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/croftworks/croft/testing/parts"
)

const markup = `<img src=x onerror=alert\(1\)>`

func TestAnOperatorRunsAFleetFromTheDashboard(t *testing.T) {
	t.Parallel()
	h, b := newHome(t), newBrowser(t)
	h.up("--no-executor")
	h.croft("apply", "--wait", h.write("fleet.yaml", `
model: ci
cloud: {name: bare, type: process}
pools:
  web: {count: 2, setup: "echo '<img src=x onerror=alert(1)>'; sleep 0.3", containers: [{count: 2, type: process}]}
`))
	link := h.croft("dashboard", "-m", "ci")
	b.open(link)
	b.shows(`web.*2 of 2 ready`, `6\s*started`)
	if address := b.ask("location.href"); strings.Contains(address, "login") || !strings.HasPrefix(link, "http://127.0.0.1:") {
		t.Errorf("%s led to %s", link, address)
	}

	b.fill("Count of pool web", "3")
	b.shows(`3 of 3 ready`)
	b.look("fleet")

	// An answer covers only the machines that its question counted.
	b.fill("Count of pool web", "2")
	b.shows(`That removes 1 machine`)
	h.croft("pool", "scale", "web", "4", "-m", "ci")
	b.press("Scale down")
	b.shows(`now has 4 machines, and not 3, so nothing was done`, `4 of 4 ready`)

	b.press("0, started")
	b.shows(`Machine 0`, `History.*allocating`, `Log.*`+markup)
	b.look("machine")
	b.press("Remove")
	b.press("Go back")
	b.press("Remove")
	b.shows(`Pool web will replace it`)
	b.press("Remove it")
	b.shows(`Machine 0\s*○\s*removed`)

	b.press("Starts")
	b.shows(`setup: \d`, `0/process/1`)
	b.look("starts")
	b.press("Config")
	b.fill("num-provision-workers", "many")
	b.shows(`bad value for num-provision-workers`)
	b.fill("harvest-limit", "3")
	b.shows(`Set harvest-limit`)
	b.look("config")
	b.press("Workers")
	b.shows(`model-manager.*ci.*environ-provisioner`)
	b.look("workers")
	if audit := h.croft("audit", "-m", "ci"); strings.Count(audit, "machine remove") != 1 || !strings.Contains(audit, "pool=web count=3") || !strings.Contains(audit, "harvest-limit=3") {
		t.Errorf("the audit log has:\n%s", audit)
	}

	h.croft("cloud", "add", "broken", "--type=plugin", "program="+h.write("cloud", brokenCloud))
	h.croft("model", "add", "failing", "--cloud=broken")
	h.croft("machine", "add", "-m", "failing")
	b.open(strings.Split(link, "#")[0] + "#/failing/fleet")
	b.shows(`Needs attention.*✕\s*error.*` + markup)
	b.look("trouble")
	b.press("Retry 0")
	b.shows(`Trying again`)
	b.press("Strays")
	b.shows(`<b>stray</b>`)
	b.look("strays")

	// The page outlasts a restart of its controller.
	h.croft("down")
	b.shows(`The controller does not answer`)
	h.up("--no-executor")
	h.croft("model", "pause", "-m", "failing")
	b.press("Fleet")
	b.shows(`paused`)

	// Of 10,000 machines it draws a few, with the one that failed first, and finds any.
	h.croft("machine", "add", "-m", "failing", "-n", "10000")
	b.shows(`10,00\d\s*starting`, `Show more`)
	if elements, _ := strconv.Atoi(b.ask(`document.querySelectorAll("*").length`)); elements > 2000 {
		t.Errorf("the page has %d elements", elements)
	}
	b.look("large")
	b.fill("Find a machine", "machine-9999-")
	b.press("9999, starting")
	b.shows(`Machine 9999`)

	b.press("Log out")
	b.shows(`You have logged out`)
	b.open(link)
	b.shows(`This link has been used`)
}

func TestAPlanIsReviewedAndAppliedInTheDashboardButNotByAViewer(t *testing.T) {
	parts.Need(t, "tofu")
	t.Parallel()
	h, b := newHome(t), newBrowser(t)
	h.up("--executor-no-download")
	h.croft("template", "push", "site", filepath.Dir(h.write("site/main.tf", `
variable "host" { default = "test" }
resource "terraform_data" "page" { input = "<img src=x onerror=alert(1)>" }
resource "terraform_data" "slow" {
  depends_on = [terraform_data.page]
  provisioner "local-exec" { command = "echo under way; exec sleep 100" }
}`)))
	h.croft("stack", "add", "site", "--template=site")
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press("site")
	b.press("Plan")
	b.shows(`2 to add`, `\+ terraform_data.page.*`+markup)
	b.look("plan")
	b.press("Apply this plan")
	b.press("Apply")
	b.shows(`Job 3: apply`, `50%`, `slow: under way`)
	b.look("job")
	b.press("Cancel")
	b.press("Cancel the job")
	b.shows(`Job 3: apply\s*○\s*canceled`)
	b.press("site")
	b.shows(`Resources.*terraform_data.page`)
	b.look("stack")

	// Somebody else's plan brings a setting.
	h.croft("stack", "plan", "site", "--var", "host=PROD")
	b.press("Stacks")
	b.press("4")
	b.shows(`Settings of the stack that change.*var.host.*\(not set\).*"PROD"`)

	viewer := &home{t: t, env: append(h.env, "CROFT_TOKEN="+h.croft("token", "create", "vera", "--role=viewer"))}
	b.open(viewer.croft("dashboard"))
	b.press("Stacks")
	b.press("2")
	b.shows(`vera`, `2 to add`)
	if buttons := b.ask(`document.querySelectorAll("main button").length`); buttons != "0" {
		t.Errorf("a viewer has %s buttons", buttons)
	}
	h.croft("token", "revoke", "vera")
	b.press("Fleet")
	b.shows(`This session has ended`)
	h.croft("down")
}
