package production_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

var screenshots = flag.String("screenshots", "", "a directory for pictures of the dashboard")

// A browser is a real Chromium, which can reach nothing but loopback. It is used by keyboard alone.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	parts.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	b := browser{t: t, ctx: ctx}
	b.size(1280, 800, "light")

	// The browser itself reports a script's error, and whatever the content security policy refuses.
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if !regexp.MustCompile(`^Failed to load resource|Verbose`).MatchString(message.Text) {
				t.Errorf("the browser says: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		release()
		listening.Wait()
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) size(width, height int64, scheme string) {
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	require.NoError(b.t, err)
}

// ask returns the value of an expression, as text.
func (b browser) ask(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

func (b browser) open(link string) { b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link)) }

// shows waits until the page's text matches each pattern.
func (b browser) shows(patterns ...string) {
	b.t.Helper()
	eventually(b.t, func() string {
		text := b.ask("document.body.innerText")
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
				return fmt.Sprintf("nothing matches %q in:\n%.3000s", pattern, text)
			}
		}
		return ""
	})
}

// tabTo waits for the control with a name, and presses Tab until it has the focus.
func (b browser) tabTo(name string) {
	b.t.Helper()
	quoted, _ := json.Marshal(name)
	named := `(e => e.matches("a, button, input") && (e.ariaLabel ?? e.innerText) === ` + string(quoted) + `)`
	eventually(b.t, func() string {
		if b.ask(`[...document.querySelectorAll("*")].some`+named) != "true" {
			return fmt.Sprintf("there is no %q in:\n%.3000s", name, b.ask("document.body.innerText"))
		}
		return ""
	})
	for presses := 0; b.ask(named+`(document.activeElement)`) != "true"; presses++ {
		if b.do(chromedp.KeyEvent(kb.Tab)); presses > 200 {
			b.t.Fatalf("the keyboard cannot reach %q", name)
		}
	}
}

func (b browser) press(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// fill types over a field, which Tab has selected, and submits it.
func (b browser) fill(name, text string) {
	b.t.Helper()
	b.tabTo(name)
	b.do(chromedp.KeyEvent(text + kb.Enter))
}

// look checks the view as a phone has it in the dark and as a desktop has it in the light.
func (b browser) look(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width, height      int64
		scheme, background string
	}{{width: 375, height: 740, scheme: "dark", background: "rgb(19, 22, 20)"}, {width: 1280, height: 800, scheme: "light", background: "rgb(245, 246, 244)"}} {
		b.size(screen.width, screen.height, screen.scheme)
		if got := b.ask(`[getComputedStyle(document.body).backgroundColor, document.documentElement.scrollWidth > innerWidth, document.querySelectorAll("main img").length]`); got != screen.background+",false,0" {
			b.t.Errorf("%s, %d wide: its background, whether it scrolls sideways, and its images are %s", name, screen.width, got)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.scheme+".png"), picture, 0o644))
		}
	}
}
