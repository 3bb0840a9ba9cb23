package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/juju/errors"
	"github.com/pkg/browser"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/signin"
	"github.com/croftworks/croft/worker/controller"
)

// signIn has the user sign in, in a browser, to the controller at an address as it was typed.
func (c *loginCommand) signIn(ctx context.Context, typed string) (api.Login, error) {
	address, err := parseControllerAddress(typed)
	if err != nil {
		return api.Login{}, err
	}
	found, err := signin.Find(ctx, address)
	if err != nil {
		return api.Login{}, err
	}
	if err := c.checkAuthority(ctx, found); err != nil {
		return api.Login{}, err
	}

	return found.SignIn(ctx, func(link string) {
		c.notef("Sign in at this link, in a browser on this host:\n\n  %s\n", link)
		// Some openers return only when the browser ends. If none works, the user has the link.
		browser.Stdout = io.Discard
		browser.Stderr = io.Discard
		go func() { _ = browser.OpenURL(link) }()
	})
}

// parseControllerAddress reads HOST, HOST:PORT, or a URL as a browser shows it.
func parseControllerAddress(typed string) (string, error) {
	if _, err := api.ParseLogin(typed); err == nil {
		return "", usageErrorf("other users can see a command's arguments, so give a token on stdin")
	}
	defaultPort := "443"
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
		_, defaultPort, _ = net.SplitHostPort(controller.DefaultListen)
	}
	parsed, err := url.Parse(typed)
	if err != nil || parsed.Hostname() == "" {
		return "", usageErrorf("an address is HOST or HOST:PORT")
	}
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort)), nil
}

// checkAuthority asks the user about a controller that nothing else vouches for.
func (c *loginCommand) checkAuthority(ctx context.Context, found signin.Controller) error {
	if c.caFingerprint != "" {
		if !strings.EqualFold(c.caFingerprint, found.CAFingerprint) {
			return errors.Errorf("%s is another controller: its authority has the fingerprint %s", found.Address, found.CAFingerprint)
		}
		return nil
	}

	earlier, _ := c.home.RemoteLogin() // Without one, no fingerprint is known.
	if found.Verified || found.OnLoopback() || earlier.CAFingerprint == found.CAFingerprint {
		return nil
	}
	question := fmt.Sprintf("trust the authority of %s, which an admin's croft whoami must show as %s", found.Address, found.CAFingerprint)
	return c.confirm(ctx, question)
}
