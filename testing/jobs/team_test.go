package jobs_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// A teamStack is what tests read of a stack in croft stack list.
type teamStack struct {
	Name     string
	Status   string
	Outdated bool
	Drifted  bool
}

func (f *fixture) listStacks() []teamStack {
	f.t.Helper()
	return croftJSON[struct{ Stacks []teamStack }](f, "stack", "list").Stacks
}

// withToken returns a view of the fixture whose commands use a new token.
func (f *fixture) withToken(name, role string) *fixture {
	token := strings.TrimSpace(f.croft("token", "create", name, "--role", role, "--models", "default"))
	user := *f
	user.env = append(slices.Clone(f.env), "CROFT_TOKEN="+token)
	return &user
}

// commitAll commits a directory of the fixture to a new git repository, and returns the commit.
func (f *fixture) commitAll(dir string) string {
	parts.Need(f.t, "git")
	const script = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test && git rev-parse HEAD"
	command := exec.CommandContext(f.t.Context(), "sh", "-c", script)
	command.Dir = f.path(dir)
	commit, err := command.Output()
	require.NoError(f.t, err)
	return strings.TrimSpace(string(commit))
}

const networkModule = `
variable "cidr" { type = string }
resource "terraform_data" "vpc" { input = var.cidr }
output "subnets" { value = { main = [var.cidr], count = 1 } }
output "password" {
  value     = "pw-${var.cidr}"
  sensitive = true
}`

const applicationModule = `
variable "subnets" { type = object({ main = list(string), count = number }) }
variable "password" { type = string }
variable "actions" { type = list(string) }
resource "terraform_data" "policy" {
  input = jsonencode({ Action = var.actions, Resource = var.subnets.main, Note = "unchanged" })
}
resource "terraform_data" "login" { input = var.password }
output "twice" { value = var.subnets.count * 2 }`

func TestATeamDeclaresChainsReviewsAndApprovesItsStacks(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine, "--no-executor")
		f.startExecutor("team")
		author := f.withToken("author", "operator")
		reviewer := f.withToken("reviewer", "operator")
		bot := f.withToken("bot", "planner")

		f.write("repo/net/main.tf", networkModule)
		f.write("repo/app/main.tf", applicationModule)
		f.write("repo/common.tfvars", `cidr = "10.0.0.0/16"`)
		declare := func(action string) {
			f.write("repo/fleet.yaml", `
x-common: &common {source: ., engine: `+engine+`, var-files: [common.tfvars]}
stacks:
  app:
    <<: *common
    workdir: app
    vars: {actions: ["`+action+`"]}
    vars-from: {subnets: net.subnets, password: net.password}
    approvals: 1
  net: {<<: *common, workdir: net}`)
		}
		declare("s3:GetObject")
		commit := f.commitAll("repo")

		// A token for one model declares the stacks, and that queues no job.
		assert.Contains(t, author.croft("apply", "repo/fleet.yaml"), "at commit "+commit)
		assert.Equal(t, "Nothing differs.\n", author.croft("apply", "repo/fleet.yaml"))
		assert.Empty(t, croftJSON[struct{ Jobs []struct{} }](f, "job", "list").Jobs)

		// All stacks go as far as they may without an approval.
		printed := author.croftExits(1, "did not succeed: app", "stack", "apply", "--all", "--yes")
		assert.Regexp(t, `net +\d+ +succeeded\napp +\d+ +awaiting approval`, printed)
		jobs := croftJSON[struct{ Jobs []struct{ ID string } }](f, "job", "list").Jobs
		plan := jobs[len(jobs)-1].ID
		author.croftExits(1, "somebody else must approve", "job", "approve", plan)
		bot.croftExits(1, "needs the role operator", "job", "approve", plan)
		reviewer.croft("job", "approve", plan)
		printed += author.croft("stack", "apply", "app", "--plan", plan)
		assert.Equal(t, "2\n", f.croft("stack", "output", "app", "twice"))

		// A change of one word in a policy is one line of the review. The fleet file is no part of the source.
		declare("s3:*")
		assert.NotContains(t, author.croft("apply", "repo/fleet.yaml"), "template:")
		assert.Equal(t, []teamStack{{Name: "app", Status: "applied", Outdated: true}, {Name: "net", Status: "applied"}}, f.listStacks())
		plan = bot.stackJob("plan", "app")
		planText := f.croft("job", "show", plan, "--plan-text")
		assert.Regexp(t, `\n +[~-] "s3:GetObject"`, planText)
		assert.Contains(t, planText, "jsonencode(")

		// A pull request is planned only where an admin has allowed it.
		f.write("repo/app/more.tf", `resource "terraform_data" "more" { input = var.password }`)
		bot.croftExits(1, "--open-plans", "stack", "plan", "app", "--dir", "repo")
		f.croft("stack", "set", "app", "--open-plans")
		summary := bot.croft("stack", "plan", "app", "--dir", "repo", "--format", "markdown")
		assert.Contains(t, summary, "### Stack `app`: 1 to add, 1 to change, 0 to destroy")
		assert.Contains(t, summary, commit+"-dirty")
		requireContainsNone(t, printed+planText+summary, "pw-10")

		f.croftExits(1, "is read by stack app", "stack", "destroy", "net", "--yes")
	})
}

func TestAPlanThatIsDeclinedAtThePromptIsDiscarded(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", chainModule(""))
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	defer func() { _ = keyboard.Close() }()
	defer func() { _ = terminal.Close() }()
	_, err = keyboard.WriteString("n\n")
	require.NoError(t, err)

	command := f.command("stack", "apply", "a")
	command.Stdin = terminal
	require.Error(t, command.Run())

	f.croftExits(1, "was discarded by admin", "stack", "apply", "a", "--plan", "2")
}

func TestAllStacksGoOnThroughTheDeathOfTheirExecutorAndTheirController(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine, "--no-executor")
		executor := f.startExecutor("team")
		const link = "variable \"after\" { default = \"\" }\noutput \"id\" { value = terraform_data.r1.id }\n"
		f.write("gated/main.tf", link+chainModule(gateScript))
		f.write("plain/main.tf", link+chainModule(""))
		f.write("fleet.yaml", strings.ReplaceAll(`
stacks:
  a: {source: gated, engine: ENGINE}
  b: {source: plain, engine: ENGINE, vars-from: {after: a.id}}
  c: {source: plain, engine: ENGINE}`, "ENGINE", engine))
		f.croft("apply", "fleet.yaml")
		applyAll := func() <-chan commandResult {
			ended := make(chan commandResult, 1)
			go func() { ended <- f.run("stack", "apply", "--all", "--yes") }()
			f.awaitGate()
			return ended
		}

		// The executor's death fails one stack, and stops only what reads that.
		ended := applyAll()
		poller.True(t, "c is applied", func() bool { return f.showStack("c").Status == "applied" })
		executor.kill()
		f.startExecutor("team")
		assert.Regexp(t, `a +\d+ +failed.*\nb +- +skipped +it comes after stack a\nc +\d+ +succeeded`, (<-ended).stdout)

		// The controller's death costs nothing.
		require.NoError(t, os.Remove(f.path("reached")))
		ended = applyAll()
		f.killController()
		f.openGate()
		f.up()
		result := <-ended
		require.Zero(t, result.exitCode, "%s%s", result.stdout, result.stderr)

		// A destroy that would stop at the last stack does not begin with the first.
		f.croft("stack", "set", "a", "--protect")
		f.croftExits(1, "nothing was destroyed, since stack a is protected", "stack", "destroy", "--all", "--yes")
		f.croft("stack", "set", "a", "--protect=false")
		f.croft("stack", "destroy", "--all", "--yes")
		for _, listed := range f.listStacks() {
			assert.Equal(t, "destroyed", listed.Status)
		}
	})
}

// A webhookReceiver keeps the events that it is told of. It refuses the first call.
type webhookReceiver struct {
	mu     sync.Mutex
	calls  int
	events []string
}

func (r *webhookReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls++
	if r.calls == 1 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var told struct{ Event, Name string }
	body, _ := io.ReadAll(request.Body)
	_ = json.Unmarshal(body, &told) // A body that is not JSON shows as an empty event.
	r.events = append(r.events, told.Event+" "+told.Name)
}

func (r *webhookReceiver) await(t *testing.T, events ...string) {
	t.Helper()
	poller.True(t, "the webhook is told of "+strings.Join(events, ", "), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Equal(r.events, events)
	})
}

func TestDriftAndAnAutomaticPlanThatDestroysAreToldOf(t *testing.T) {
	f := newFixture(t, "tofu")
	receiver := &webhookReceiver{}
	server := httptest.NewServer(receiver)
	defer server.Close()
	f.write("slack.url", server.URL+"\n")
	f.croft("credential", "set", "slack", "--from-file", "NOTIFY_URL=slack.url", "--grant", "default")

	f.write("world", "as it was")
	f.write("net/main.tf", `
resource "terraform_data" "vpc" { triggers_replace = file("$TEST_DIR/world") }
output "id" { value = terraform_data.vpc.id }`)
	f.write("app/main.tf", `
variable "vpc" {}
resource "terraform_data" "server" { triggers_replace = var.vpc }`)
	f.write("fleet.yaml", `
config: {notify: slack}
stacks:
  net: {source: net, auto-apply: true, check-every: 2s}
  app: {source: app, auto-apply: true, vars-from: {vpc: net.id}}`)
	f.croft("apply", "fleet.yaml")
	poller.True(t, "app is applied", func() bool { return f.showStack("app").Status == "applied" })

	f.write("world", "changed by hand")
	receiver.await(t, "drift net")
	assert.Contains(t, f.croft("status"), "Stack net has drifted")
	assert.Regexp(t, `net .* drifted`, f.croft("stack", "list"))

	f.croft("stack", "apply", "net", "--yes")
	receiver.await(t, "drift net", "approval app")
	assert.Equal(t, []teamStack{{Name: "app", Status: "applied", Outdated: true}, {Name: "net", Status: "applied"}}, f.listStacks())
}
