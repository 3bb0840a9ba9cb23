package production_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

const signInPassword = "a-long-Password-1"

// An identityProvider is a real Gitea, at which a controller is registered.
type identityProvider struct {
	*parts.Gitea
	t *testing.T
}

// newIdentityProvider makes the organisation's owners operators of a controller. Only the user "insider" is one.
func newIdentityProvider(t *testing.T, h *home) identityProvider {
	gitea, err := parts.StartGitea(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(gitea.Stop)
	p := identityProvider{Gitea: gitea, t: t}

	for _, name := range []string{"insider", "outsider"} {
		user := map[string]any{"username": name, "email": name + "@example.invalid", "password": signInPassword, "must_change_password": false}
		require.NoError(t, p.Call(t.Context(), http.MethodPost, "admin/users", user, nil))
	}
	require.NoError(t, p.Call(t.Context(), http.MethodPut, "teams/1/members/insider", nil, nil))

	var client struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	application := map[string]any{
		"name":                         "croft",
		"redirect_uris":                []string{"http://" + h.listenAddress + "/sso/callback"},
		"confidential_client":          true,
		"skip_secondary_authorization": true,
	}
	require.NoError(t, p.Call(t.Context(), http.MethodPost, "user/applications/oauth2", application, &client))

	h.croftWithInput("CLIENT_SECRET="+client.Secret, "credential", "set", "sso")
	grant := parts.GiteaOrganisation + ":owners=operator"
	h.croft("sso", "set", "--issuer", p.URL, "--client-id", client.ID, "--credential=sso", "--grant", grant)
	return p
}

// signInAtGitea fills in the provider's two pages, the first of which the browser is about to show.
func (b browser) signInAtGitea(username string) {
	b.t.Helper()
	b.run(
		chromedp.SendKeys("#user_name", username),
		chromedp.SendKeys("#password", signInPassword+kb.Enter),
		chromedp.Click("#authorize-app"),
	)
}

// signInFrom runs a command that prints a link, has a browser follow that, and returns all that the command printed.
func signInFrom(t *testing.T, command *exec.Cmd, follow func(link string)) (string, error) {
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer func() { _ = log.Close() }()
	printed := func() string {
		content, _ := os.ReadFile(log.Name())
		return string(content)
	}

	// Without a PATH, the command finds no browser of its own to open.
	command.Env = append(slices.Clone(command.Env), "PATH=", "BROWSER=")
	command.Stdout = log
	command.Stderr = log
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })

	link := regexp.MustCompile(`(http://\S+/oauth/authorize\?\S+)\n`)
	poller.True(t, "the command has printed a link", func() bool { return link.MatchString(printed()) })
	follow(link.FindStringSubmatch(printed())[1])
	err = command.Wait()
	return printed(), err
}

func TestPeopleSignInThroughARealProviderInARealBrowser(t *testing.T) {
	parts.Need(t, "gitea", "tofu", "terraform")
	t.Parallel()
	h := newHome(t)
	h.up("--executor-sandbox=false", "--executor-no-download")
	provider := newIdentityProvider(t, h)

	stranger := newBrowser(t)
	printed, err := signInFrom(t, newHome(t).command("login", h.listenAddress), func(link string) {
		stranger.open(link)
		stranger.signInAtGitea("outsider")
	})
	assert.Error(t, err)
	assert.Contains(t, printed, "no group of outsider has a role here")

	b := newBrowser(t)
	b.open("http://" + h.listenAddress)
	b.press("Sign in")
	b.signInAtGitea("insider")
	b.run(chromedp.WaitVisible("a.brand"))
	b.awaitText("insider")

	laptop := newHome(t)
	printed, err = signInFrom(t, laptop.command("login", h.listenAddress), b.open)
	require.NoError(t, err, printed)
	assert.Contains(t, printed, "as insider, with the role operator")

	// Each login is another token of one person, who so counts once.
	h.write("code/main.tf", `output "a" { value = 1 }`)
	h.croft("stack", "add", "net", "--source", h.path("code"), "--approvals=2")
	plan := h.croft("stack", "plan", "net", "--detach")
	h.croft("job", "wait", plan)
	laptop.croft("job", "approve", plan)
	for _, engine := range []string{"tofu", "terraform"} {
		h.withToken(engineLogin(t, h, engine, b)).croft("job", "approve", plan)
	}
	assert.Contains(t, h.croft("job", "show", plan), "awaiting approval")
	assert.Regexp(t, `(?s)insider .*login.*insider .*job approve`, h.croft("audit"))

	provider.Stop()
	laptop.croft("status")
	h.croft("token", "revoke", "insider")
	assert.Error(t, laptop.command("status").Run())
	b.open("http://" + h.listenAddress)
	b.awaitText("This session has ended")
}

// engineLogin runs an engine's own login, in a browser that the provider knows. It returns the token that the engine has saved.
func engineLogin(t *testing.T, h *home, engine string, b browser) string {
	program, err := parts.Engine(engine)
	require.NoError(t, err)
	user := t.TempDir()
	saved := filepath.Join(user, ".terraform.d", "credentials.tfrc.json")
	require.NoError(t, os.Mkdir(filepath.Dir(saved), 0o700))

	command := exec.Command(program, "login", "-no-color", h.listenAddress)
	command.Env = []string{"HOME=" + user, "CHECKPOINT_DISABLE=1", "SSL_CERT_FILE=" + h.path("controller/ca.crt")}
	command.Stdin = strings.NewReader("yes\n")
	printed, err := signInFrom(t, command, func(link string) {
		// An engine may close its listener before it has answered the last redirect, and the browser calls that an error.
		_ = chromedp.Do(b.ctx, chromedp.Navigate(link))
	})
	require.NoError(t, err, printed)

	content, err := os.ReadFile(saved)
	require.NoError(t, err)
	return regexp.MustCompile(`croft1_[\w-]+`).FindString(string(content))
}
