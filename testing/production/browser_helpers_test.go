package production_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

var screenshotDir = flag.String("screenshots", "", "a directory for pictures of the dashboard")

// harmlessMessage matches the messages of the browser's console that do not fail a test.
var harmlessMessage = regexp.MustCompile(`^Failed to load resource|Verbose|^\[DOM\] Input elements should have autocomplete`)

// maxTabPresses is how often a test presses Tab before it takes a control for unreachable.
const maxTabPresses = 200

// A screen is a device on which the dashboard is checked.
type screen struct {
	width       int64
	height      int64
	colorScheme string

	// background is the colour that the page must have in that scheme.
	background string
}

var (
	darkPhone    = screen{width: 375, height: 740, colorScheme: "dark", background: "rgb(19, 22, 20)"}
	lightDesktop = screen{width: 1280, height: 800, colorScheme: "light", background: "rgb(245, 246, 244)"}
)

// A browser is a real Chromium, which can reach nothing but loopback. Tests use it by keyboard, unless they are about the mouse.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts a browser, which is closed when the test ends. A message on its console fails the test.
func newBrowser(t *testing.T) browser {
	parts.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
	)
	allocatorCtx, releaseAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(releaseAllocator)
	return openTab(allocatorCtx, t)
}

// newTab opens another tab of the browser, which is closed when the test ends.
func (b browser) newTab() browser {
	return openTab(b.ctx, b.t)
}

func openTab(parent context.Context, t *testing.T) browser {
	ctx, _ := chromedp.NewContext(parent) // The clean-up ends it with chromedp.Cancel.
	b := browser{t: t, ctx: ctx}
	b.emulate(lightDesktop)

	// The console has each error of a script, and whatever the content security policy refuses.
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			assert.Regexp(t, harmlessMessage, message.Text, "the browser's console has a message")
		}
	})
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		listening.Wait()
	})
	return b
}

// bringToFront shows this tab. The dashboard loads nothing in a tab that is hidden.
func (b browser) bringToFront() {
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	require.NoError(b.t, err)
}

// run performs actions that must succeed.
func (b browser) run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

// emulate gives the browser the size and the colour scheme of a screen.
func (b browser) emulate(s screen) {
	b.run(chromedp.EmulateViewport(s.width, s.height))
	params := emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.colorScheme}},
	}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, params)
	require.NoError(b.t, err)
}

// evaluate returns the value of a JavaScript expression, as text.
func (b browser) evaluate(expression string) string {
	b.t.Helper()
	value, err := b.tryToEvaluate(expression)
	require.NoError(b.t, err)
	return value
}

// tryToEvaluate is for a wait, during which the page may be loading and so unable to answer.
func (b browser) tryToEvaluate(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// isTrue reports whether a JavaScript expression is true.
func (b browser) isTrue(expression string) bool {
	b.t.Helper()
	return b.evaluate(expression) == "true"
}

// countElements returns how many elements of the page match a CSS selector.
func (b browser) countElements(selector string) int {
	b.t.Helper()
	count, err := strconv.Atoi(b.evaluate(fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
	require.NoError(b.t, err)
	return count
}

// pageText returns the text that the page shows.
func (b browser) pageText() string {
	b.t.Helper()
	return b.evaluate("document.body.innerText")
}

// open loads a link. It goes by way of a blank page, because a link that differs from the present one
// only in its fragment would load nothing.
func (b browser) open(link string) {
	b.run(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
}

// block has the browser fail its requests for some URLs, and for no others.
func (b browser) block(urls ...string) {
	b.t.Helper()
	patterns := []*network.BlockPattern{}
	for _, url := range urls {
		patterns = append(patterns, &network.BlockPattern{URLPattern: url, Block: true})
	}
	_, err := chromedp.Call(b.ctx, network.SetBlockedURLs, network.SetBlockedURLsParams{URLPatterns: patterns})
	require.NoError(b.t, err)
}

// awaitText waits until the page's text matches all the patterns. A dot in them matches a newline too.
func (b browser) awaitText(patterns ...string) {
	b.t.Helper()
	poller.NoError(b.t, func() error {
		text, err := b.tryToEvaluate("document.body.innerText")
		if err != nil {
			return err
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
				return fmt.Errorf("nothing matches %q in:\n%.3000s", pattern, text)
			}
		}
		return nil
	})
}

// nameOf is a JavaScript function that returns the name by which a user knows an element.
const nameOf = `(e => e.ariaLabel ?? e.innerText)`

// awaitControl waits for the control that has a name. It returns a JavaScript expression for that control.
func (b browser) awaitControl(name string) string {
	b.t.Helper()
	quotedName, err := json.Marshal(name)
	require.NoError(b.t, err)

	control := fmt.Sprintf(`[...document.querySelectorAll("a, button, input, select")].find(e => %s(e) === %s)`, nameOf, quotedName)
	poller.NoError(b.t, func() error {
		const found = "found"
		text, err := b.tryToEvaluate(fmt.Sprintf("%s ? %q : document.body.innerText", control, found))
		if err != nil {
			return err
		}
		if text != found {
			return fmt.Errorf("there is no %q in:\n%.3000s", name, text)
		}
		return nil
	})
	return control
}

// focusedName returns the name of the element that has the focus.
func (b browser) focusedName() string {
	b.t.Helper()
	return b.evaluate(nameOf + "(document.activeElement)")
}

// valueOf returns what is in the field that has a name.
func (b browser) valueOf(name string) string {
	b.t.Helper()
	return b.evaluate(b.awaitControl(name) + "?.value")
}

// awaitValue waits until the field that has a name has a value.
func (b browser) awaitValue(name, value string) {
	b.t.Helper()
	poller.True(b.t, fmt.Sprintf("the field %q has %q", name, value), func() bool { return b.valueOf(name) == value })
}

// tabTo waits for the control that has a name, and presses Tab until that control has the focus.
func (b browser) tabTo(name string) {
	b.t.Helper()
	b.awaitControl(name)
	for presses := 0; b.focusedName() != name; presses++ {
		require.LessOrEqualf(b.t, presses, maxTabPresses, "the keyboard cannot reach %q", name)
		b.run(chromedp.KeyEvent(kb.Tab))
	}
}

// press activates the link or the button that has a name.
func (b browser) press(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.run(chromedp.KeyEvent(kb.Enter))
}

// submitField replaces the text of the field that has a name, and submits it.
func (b browser) submitField(name, text string) {
	b.t.Helper()
	b.tabTo(name)
	b.evaluate("document.activeElement.select()")
	b.run(chromedp.KeyEvent(text + kb.Enter))
}

// A point is a place in the browser's window.
type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// centerOf returns where the control that has a name is.
func (b browser) centerOf(name string) point {
	b.t.Helper()
	const center = `(box => ({x: box.x + box.width / 2, y: box.y + box.height / 2}))`
	p, err := chromedp.Run(b.ctx, chromedp.Evaluate[point](center+"("+b.awaitControl(name)+".getBoundingClientRect())"))
	require.NoError(b.t, err)
	return p
}

// nameAt returns the name of the element at a point.
func (b browser) nameAt(p point) string {
	b.t.Helper()
	return b.evaluate(fmt.Sprintf("%s(document.elementFromPoint(%f, %f))", nameOf, p.X, p.Y))
}

// click clicks the mouse at a point. The count is 2 for the second click of a double click, and otherwise 1.
func (b browser) click(p point, count int) {
	b.t.Helper()
	b.run(chromedp.MouseClickXY(p.X, p.Y, chromedp.ClickCount(count)))
}

// checkLayout checks the present view on a phone in the dark, and on a desktop in the light. With
// -screenshots, it also saves a picture of each, under the view's name.
func (b browser) checkLayout(view string) {
	b.t.Helper()
	for _, s := range []screen{darkPhone, lightDesktop} {
		b.emulate(s)
		where := fmt.Sprintf("the view %s, %d pixels wide", view, s.width)

		background := b.evaluate("getComputedStyle(document.body).backgroundColor")
		assert.Equalf(b.t, s.background, background, "the background of %s", where)
		scrollsSideways := b.isTrue("document.documentElement.scrollWidth > innerWidth")
		assert.Falsef(b.t, scrollsSideways, "%s, scrolls sideways", where)

		// An image can only come from a test's HTML that the dashboard has failed to escape.
		assert.Zerof(b.t, b.countElements("main img"), "the images in %s", where)

		if *screenshotDir != "" {
			b.saveScreenshot(view + "-" + s.colorScheme + ".png")
		}
	}
}

// saveScreenshot writes a picture of the page to the directory of -screenshots.
func (b browser) saveScreenshot(fileName string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshotDir, fileName), picture, 0o644))
}
