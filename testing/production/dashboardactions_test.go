package production_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestTheDashboardDoesOnlyWhatItsUserMeans(t *testing.T) {
	t.Parallel()
	s := newDashboardSuite(t, "--no-executor")
	s.run("a double click retries one machine", "double", testADoubleClickRetriesOneMachine)
	s.run("a retry of many covers those that are shown", "many", testARetryOfManyCoversThoseThatAreShown)
	s.run("a question names the consequence", "busy", testAQuestionNamesTheConsequence)
	s.run("an action keeps the focus", "focus", testAnActionKeepsTheFocus)
	s.run("a refused value does not look saved", "refused", testARefusedValueDoesNotLookSaved)
}

func testADoubleClickRetriesOneMachine(t *testing.T, h *home, b browser) {
	cloud := h.addSwitchedModel("double")
	cloud.fail("start", "no room")
	h.croft("machine", "add", "-n", "4")
	b.open(h.croft("dashboard"))
	b.awaitText(`4\s*failed`)
	cloud.mend("start")

	// The first click has taken its row away before the second comes, so that one lands on the next machine's button.
	point := b.centerOf("Retry 0")
	b.click(point, 1)
	b.awaitText(`3\s*failed`)
	assert.Equal(t, "Retry 1", b.nameAt(point))
	b.click(point, 2)

	// While a call is under way its button says so, and takes no other click.
	point = b.centerOf("Retry 3")
	thaw := h.freezeController()
	b.click(point, 1)
	b.click(point, 1)
	assert.Equal(t, 1, b.countElements(`button[aria-busy=true]`))
	thaw()

	b.awaitText(`Trying machine 3 again`, `2\s*failed`)
	assert.Equal(t, 2, h.countAudited("double", "machine retry"))
}

func testARetryOfManyCoversThoseThatAreShown(t *testing.T, h *home, b browser) {
	cloud := h.addSwitchedModel("many")
	cloud.fail("start", "no room")
	h.croft("apply", h.write("many.yaml", "{model: many, pools: {alpha: {count: 2, heal-after: never}}}"))
	b.open(h.croft("dashboard"))
	b.awaitText(`2\s*failed`)
	h.croft("machine", "add", "-n", "2")
	b.awaitText(`4\s*failed`)
	cloud.mend("start")

	b.submitField("Find a machine", "alpha")
	b.press("Retry the 2 failed machines")
	b.awaitText(`Retry machines 0 and 1\?`)
	assert.Zero(t, h.countAudited("many", "machine retry"), "the retries before the answer")
	b.press("Retry them")
	b.awaitText(`Trying 2 machines again`, `2\s*failed`)
	assert.Regexp(t, `^MACHINE .*\n2 .*\n3 .*$`, h.croft("machine", "list", "--status=error"))
}

func testAQuestionNamesTheConsequence(t *testing.T, h *home, b browser) {
	h.croft("apply", "--wait", h.write("busy.yaml", `
model: busy
cloud: {name: bare, type: process}
pools:
  jobs: {count: 1, min-ready: 0s, run: 'touch "$CROFT_BUSY_FILE"; exec sleep 1000'}
`))
	b.open(h.croft("dashboard"))
	b.submitField("Count of pool jobs", "1315")
	b.awaitText(`Scale pool jobs from 1 to 1,315\?`, `That starts 1,314 more machines`)
	b.press("Go back")
	b.awaitValue("Count of pool jobs", "1")

	b.press("0, busy")
	b.press("Remove machine 0")
	b.awaitText(`That destroys 1 instance`, `Machine 0 is busy`, `Pool jobs will replace it`)
	b.press("Go back")

	b.press("Config")
	b.awaitText(`destroyed\s*Destroy the`, `all\s*Destroy the`, `unknown\s*Keep the`, `none\s*Destroy nothing`)
	b.run(chromedp.Click(`input[value=all]`))
	b.press("Save provisioner-harvest-mode")
	b.awaitText(`Set provisioner-harvest-mode to all\?`, `Each stray is destroyed unasked, once it has been seen for 5m`)
	assert.Equal(t, "destroyed", h.croft("model", "config", "provisioner-harvest-mode"))
	b.press("Set it")
	b.awaitText(`Set provisioner-harvest-mode\.`)
	assert.Equal(t, "all", h.croft("model", "config", "provisioner-harvest-mode"))
	assert.NotRegexp(t, `pool scale|machine remove`, h.croft("audit", "-m", "busy"), "a declined action was done")
}

func testAnActionKeepsTheFocus(t *testing.T, h *home, b browser) {
	cloud := h.addSwitchedModel("focus")
	h.croft("model", "add", "focus2", "--cloud=focus")
	cloud.fail("start", "no room")
	h.croft("machine", "add", "-n", "2")
	h.croft("apply", h.write("focus.yaml", "{model: focus, pools: {web: {count: 0}}}"))
	b.open(h.croft("dashboard"))
	b.awaitText(`2\s*failed`)
	cloud.mend("start")

	b.submitField("Count of pool web", "2")
	b.awaitText(`0 of 2 ready`)
	assert.Equal(t, "Count of pool web", b.focusedName())
	b.submitField("Count of pool web", "1")
	b.press("Scale down")
	b.awaitText(`0 of 1 ready`)
	assert.Equal(t, "Count of pool web", b.focusedName(), "the focus after a question")

	// A button that goes leaves the focus on its card, where another Enter retries no other machine.
	b.press("Retry 0")
	b.awaitText(`1\s*failed`)
	assert.Regexp(t, `^Needs attention`, b.focusedName())

	b.press("Config")
	b.submitField("harvest-limit", "3")
	b.awaitText(`Set harvest-limit`)
	assert.Equal(t, "harvest-limit", b.focusedName())

	b.tabTo("Model")
	b.run(chromedp.KeyEvent(kb.ArrowDown))
	b.awaitValue("harvest-limit", "")
	assert.Equal(t, "#/focus2/config", b.evaluate("location.hash"))
	assert.Equal(t, "Model", b.focusedName())
}

func testARefusedValueDoesNotLookSaved(t *testing.T, h *home, b browser) {
	h.addSwitchedModel("refused")
	h.croft("model", "config", "num-provision-workers=7")
	b.open(h.croft("dashboard"))
	b.press("Config")
	b.submitField("num-provision-workers", "many")
	b.awaitText(`That was refused: .*bad value for num-provision-workers`)
	assert.Equal(t, "7", b.valueOf("num-provision-workers"))
}
