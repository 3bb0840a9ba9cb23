package production_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDashboardFollowsItsToken(t *testing.T) {
	t.Parallel()
	s := newDashboardSuite(t, "--no-executor")
	s.run("a token for one model opens on that model", "", testATokenForOneModelOpensOnThatModel)
	s.run("a link outlasts a script that fails to load", "default", testALinkOutlastsAScriptThatFailsToLoad)
	s.run("each tab names the user that it acts as", "tabs", testEachTabNamesTheUserThatItActsAs)
}

func testATokenForOneModelOpensOnThatModel(t *testing.T, h *home, b browser) {
	h.addSwitchedModel("team")
	teamMember := h.withToken(h.croft("token", "create", "tess", "--role=operator", "--models=team"))

	b.open(teamMember.croft("dashboard"))
	b.awaitText(`Fleet\s*✓\s*available\s*on cloud team`)
	assert.Equal(t, "team", b.valueOf("Model"))
	assert.NotContains(t, b.pageText(), "Workers")
}

func testALinkOutlastsAScriptThatFailsToLoad(_ *testing.T, h *home, b browser) {
	b.block("http://127.0.0.1:*/assets/fleet.js")
	b.open(h.croft("dashboard"))
	b.awaitText(`The dashboard has not loaded, and will try again`)
	b.block()
	b.awaitText(`admin\s*Log out`)
}

func testEachTabNamesTheUserThatItActsAs(t *testing.T, h *home, b browser) {
	h.addSwitchedModel("tabs")
	ada := h.withToken(h.croft("token", "create", "ada", "--role=operator"))
	bob := h.withToken(h.croft("token", "create", "bob", "--role=operator"))
	b.open(ada.croft("dashboard"))
	b.press("Config")
	b.awaitText(`ada\s*Log out`)

	secondTab := b.newTab()
	secondTab.open(bob.croft("dashboard"))
	secondTab.awaitText(`bob\s*Log out`)

	b.bringToFront()
	b.awaitText(`bob\s*Log out`, `This one now acts as bob`)
	b.submitField("harvest-limit", "3")
	b.awaitText(`Set harvest-limit`)
	assert.Regexp(t, `bob .*harvest-limit=3`, h.croft("audit"))

	b.press("Log out")
	secondTab.bringToFront()
	secondTab.awaitText(`You are not logged in`)
}
