package production_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/testing/parts"
)

func TestTheDashboardShowsStacksAsTheyAre(t *testing.T) {
	parts.Need(t, "tofu")
	t.Parallel()
	s := newDashboardSuite(t, "--executor-no-download")
	s.run("a plan is made once, and offered until it is applied", "default", testAPlanIsMadeOnceAndOfferedUntilItIsApplied)
	s.run("the author of a plan is told who must approve it", "default", testTheAuthorOfAPlanIsToldWhoMustApproveIt)
	s.run("no line of the graph passes behind a box", "default", testNoLineOfTheGraphPassesBehindABox)
	s.run("an output has no escapes", "default", testAnOutputHasNoEscapes)
	s.run("a canceled apply leaves its resource marked", "default", testACanceledApplyLeavesItsResourceMarked)
}

// addStack adds a stack whose code is one file.
func (h *home) addStack(name, code string) {
	h.t.Helper()
	h.croft("stack", "add", name, "--source", filepath.Dir(h.write(name+"/main.tf", code)))
}

func testAPlanIsMadeOnceAndOfferedUntilItIsApplied(t *testing.T, h *home, b browser) {
	h.addStack("once", `resource "terraform_data" "a" {}`)
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press("once")
	point := b.centerOf("Plan")
	b.click(point, 1)
	b.click(point, 2)
	b.awaitText(`1 to add`, `Apply this plan`)
	assert.Equal(t, 1, h.countAudited("default", "stack plan"))

	// The offer goes also from a page that is open while somebody else applies the plan.
	planJob := b.evaluate(`location.hash.split("/").at(-1)`)
	h.croft("stack", "apply", "once", "--plan", planJob)
	b.awaitText(`This plan has been applied`)
	assert.Zero(t, b.countElements("main button"), "the buttons of a plan that has been applied")

	b.press("once")
	b.press("Plan")
	b.awaitText(`No changes\. There is nothing to apply`)
	assert.Zero(t, b.countElements("main button"), "the buttons of a plan without changes")
}

func testTheAuthorOfAPlanIsToldWhoMustApproveIt(t *testing.T, h *home, b browser) {
	h.addStack("guarded", `output "a" { value = 1 }`)
	h.croft("stack", "set", "guarded", "--approvals=1")
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press("guarded")
	b.press("Plan")
	b.awaitText(`This plan is yours, so somebody else must approve it`)
	assert.NotRegexp(t, `Approve|Apply this plan`, b.pageText())
}

// aLineIsHidden is a JavaScript expression. It says whether a point on a line of the graph is well inside a box.
const aLineIsHidden = `[...document.querySelectorAll(".graph path")].some(line =>
  [0.1, 0.3, 0.5, 0.7].some(share => {
    const {x, y} = line.getPointAtLength(share * line.getTotalLength()).matrixTransform(line.getScreenCTM());
    return [...document.querySelectorAll(".graph .tile")].map(tile => tile.getBoundingClientRect())
      .some(box => box.left < x && x < box.right && box.top < y && y < box.bottom);
  }))`

func testNoLineOfTheGraphPassesBehindABox(t *testing.T, h *home, b browser) {
	h.write("link/main.tf", linkModule)
	h.croft("apply", h.write("graph.yaml", `
stacks:
  net: {source: link}
  database: {source: link, vars-from: {after: net.id}}
  app: {source: link, vars-from: {after: database.id, script: net.id}}`))
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.awaitText(`Inputs.*database`)
	assert.Equal(t, 3, b.countElements(".graph path"))
	assert.False(t, b.isTrue(aLineIsHidden))
}

func testAnOutputHasNoEscapes(t *testing.T, h *home, b browser) {
	h.addStack("urls", `
output "text" { value = "/?a&b=<c>" }
output "list" { value = ["/?d&e"] }`)
	assert.NotContains(t, h.croft("stack", "apply", "urls", "--yes"), `\u00`)
	for _, args := range [][]string{{}, {"list"}, {"--format=json"}, {"--format=yaml"}, {"list", "--format=json"}} {
		assert.Contains(t, h.croft(append([]string{"stack", "output", "urls"}, args...)...), "/?d&e")
	}

	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press("urls")
	b.awaitText(`\["/\?d&e"\]`, `"/\?a&b=<c>"`)
}

func testACanceledApplyLeavesItsResourceMarked(_ *testing.T, h *home, b browser) {
	h.addStack("slow", `
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "echo under way; exec sleep 100" }
}`)
	applyJob := h.croft("stack", "apply", "slow", "--yes", "--detach")
	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.press(applyJob)
	b.awaitText(`slow: under way`)
	b.press("Cancel")
	b.awaitText(`may be left tainted`)
	b.press("Cancel the job")
	b.awaitText(`apply\s*○\s*canceled`)

	b.press("slow")
	b.awaitText(`The next apply replaces 1 tainted resource`, `terraform_data.slow\s.*▲\s*tainted`)
}
