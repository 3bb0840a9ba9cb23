package production_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// noticeTime is how long the page may take to notice a change that no stream tells it of. It allows for a busy host.
const noticeTime = 20 * time.Second

func TestTheDashboardShowsWhatIsTrue(t *testing.T) {
	t.Parallel()
	s := newDashboardSuite(t, "--no-executor")
	s.run("a frozen controller and a removed model are noticed", "brief", testAFrozenControllerAndARemovedModelAreNoticed)
	s.run("strays are as croft harvest has them", "strays", testStraysAreAsCroftHarvestHasThem)
	s.run("a search shows a container beyond the limit", "crowd", testASearchShowsAContainerBeyondTheLimit)
	s.run("a long message breaks no other word", "wordy", testALongMessageBreaksNoOtherWord)
}

func testAFrozenControllerAndARemovedModelAreNoticed(t *testing.T, h *home, b browser) {
	h.addSwitchedModel("brief")
	b.open(h.croft("dashboard"))
	b.awaitText(`Fleet\s*✓\s*available`)

	thaw := h.freezeController()
	frozen := time.Now()
	b.awaitText(`The controller does not answer`)
	assert.Less(t, time.Since(frozen), noticeTime)
	assert.NotContains(t, b.pageText(), "available")
	thaw()
	b.awaitText(`Fleet\s*✓\s*available`)

	h.croft("model", "remove", "brief", "--yes")
	removed := time.Now()
	b.awaitText(`There is no model brief`)
	assert.Less(t, time.Since(removed), noticeTime)
}

func testStraysAreAsCroftHarvestHasThem(t *testing.T, h *home, b browser) {
	cloud := h.addSwitchedModel("strays")
	cloud.fail("list", "the cloud is away")
	b.open(h.croft("dashboard"))
	b.press("Strays")
	b.awaitText(`Cannot list the cloud, so this is what the last sweep saw: .*the cloud is away`)
	assert.NotContains(t, b.pageText(), "There are none")

	cloud.listStrays(1200)
	cloud.mend("list")
	b.press("Sweep now")
	b.awaitText(`Strays: 1,200`, `Show 500 of 1,100 more`)
	assert.NotContains(t, b.pageText(), "Cannot list")
	assert.Equal(t, 1200, strings.Count(h.croft("harvest"), "stray-"))

	// This id is the last in the order of text, and the next is the last in the order of numbers.
	b.submitField("Find an instance", "stray-999")
	b.awaitText(`stray-999`)
	b.submitField("Find an instance", "stray-1200")
	b.awaitText(`stray-1200`)
}

func testASearchShowsAContainerBeyondTheLimit(t *testing.T, h *home, b browser) {
	h.addSwitchedModel("crowd")
	h.croft("machine", "add")
	h.croft("machine", "add", "process:0", "-n", "30")
	b.open(h.croft("dashboard"))
	b.awaitText(`Show 6 more`)
	assert.NotContains(t, b.pageText(), "process/27")

	b.submitField("Find a machine", "0/process/27")
	b.press("0/process/27, starting")
	b.awaitText(`Machine 0/process/27`)
}

// brokenWords is a JavaScript expression. It lists the short words of the page's tables that are on more than one line.
const brokenWords = `[...document.querySelectorAll("th, td, td *")].flatMap(e => [...e.childNodes]).flatMap(node =>
  [...(node.data ?? "").matchAll(/\b\w{2,12}\b/g)].filter(word => {
    const range = new Range();
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    return new Set([...range.getClientRects()].map(box => box.top)).size > 1;
  }).map(word => word[0]))`

func testALongMessageBreaksNoOtherWord(t *testing.T, h *home, b browser) {
	cloud := h.addSwitchedModel("wordy")
	cloud.fail("start", strings.Repeat("this zone has no room today, ", 10)+strings.Repeat("x", 300))
	h.croft("machine", "add")
	b.open(h.croft("dashboard"))
	b.press("0, error")
	b.awaitText(`History.*instance.*no room today`)

	for _, s := range []screen{darkPhone, lightDesktop} {
		b.emulate(s)
		assert.Emptyf(t, b.evaluate(brokenWords), "the words that are broken at %d pixels", s.width)
	}
	b.checkLayout("history")
}
