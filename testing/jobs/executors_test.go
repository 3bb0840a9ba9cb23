package jobs_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/executorclient"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/worker/executor"
)

func TestAJobThatNoExecutorCanTakeSaysWhy(t *testing.T) {
	f := newFixture(t, "tofu")

	// No executor has the stack's tag.
	f.addStack("a", chainModule(""), "--executor-tag", "site=lab")
	id := f.startApply("a")
	job := f.showJob(id)
	require.Equal(t, "pending", job.Status)
	require.Equal(t, "no connected executor has the tags site=lab", job.Message)
	f.croft("job", "cancel", id)
	f.awaitJob(id, "canceled")

	// A job that waits is taken as soon as such an executor connects.
	id = f.startApply("a")
	f.executorToken("lab", "--tag", "site=lab", "--tag", "arch=any")
	f.startExecutor("lab", "--debug")
	f.awaitJob(id, "succeeded")
	log := f.croft("job", "logs", id)
	require.Regexp(t, `^\S+ debug +executor +host: .*\n.*executor: .*\n.*sandbox: none\n.*engine: tofu 1`, log)

	// That executor lacks the version of the engine.
	f.croft("template", "push", "a", "a", "--engine=tofu", "--engine-version=1.6.1")
	f.croft("stack", "set", "a", "--template=a")
	id = f.startApply("a")
	require.Regexp(t, "needs tofu 1.6.1, .* may not download", f.showJob(id).Message)

	// An executor with tags takes no job that has none.
	f.croft("down")
	f.up("--no-executor")
	f.awaitOutput("lab/", "executor", "list")
	f.croftExits(4, "no connected executor is without tags", "template", "push", "a", "a", "--timeout=0s")
}

func TestOneSignalDrainsAnExecutorAndASecondCancels(t *testing.T) {
	f := newFixture(t, "tofu", "--no-executor")
	lab := f.startExecutor("lab")
	f.addStack("a", chainModule(gateScript))
	f.addStack("b", chainModule("touch b-reached; sleep 600"))
	f.croft("stack", "add", "c", "--template", "a")
	gatedJob := f.startApply("a")
	endlessJob := f.startApply("b")
	f.awaitGate()
	f.awaitFile("b-reached")

	// After the first signal, the executor finishes its jobs and takes no new one.
	lab.terminate()
	f.awaitOutput("stopping", "executor", "list")
	lateJob := f.startApply("c")
	f.openGate()
	f.awaitJob(gatedJob, "succeeded")
	require.Contains(t, f.showJob(lateJob).Message, "is stopping")

	// The second signal cancels the job that still runs.
	lab.terminate()
	f.awaitJob(endlessJob, "canceled")
	require.Equal(t, 0, lab.awaitExit())
	require.Empty(t, f.jobDirs("lab"))

	// An idle executor needs only one signal.
	lab = f.startExecutor("lab")
	f.awaitJob(lateJob, "succeeded")
	lab.terminate()
	require.Equal(t, 0, lab.awaitExit())
}

func TestTheControllerRemembersItsFlags(t *testing.T) {
	f := newFixture(t, "tofu", "--no-executor", "--executor-concurrency=7", "--executor-kinds=import,plan", "--advertise=localhost")

	// A running controller accepts the flags that it has, and refuses others.
	f.croft("up", "--no-executor", "--executor-kinds=import,plan", "--log-format=text")
	f.croftExits(1, "to start it with --executor-concurrency=2, first stop it", "up", "--no-executor", "--executor-concurrency=2")

	// A start without flags uses those of the last start.
	f.croft("down")
	f.croft("up")
	f.write("a/main.tf", chainModule(""))
	f.croftExits(4, "no executor is connected", "template", "push", "a", "a", "--timeout=0s")
	f.croft("up", "--no-executor")

	// New flags replace their old values, and leave the others.
	f.croft("down")
	f.write("tofu", "#!/bin/sh\n")
	require.NoError(t, os.Chmod(f.path("tofu"), 0o755))
	f.croft("up", "--no-executor=false", "--executor-terraform=tofu", "--advertise=none")
	f.awaitOutput("built-in/", "executor", "list")
	require.Regexp(t, `/7 +- +import,plan .* no\n`, f.croft("executor", "list"))
	require.NotContains(t, f.read("home/controller/network.json"), "localhost")

	// A remembered flag that no longer works is named. A flag that is set to its default is forgotten.
	f.croft("down")
	require.NoError(t, os.Remove(f.path("tofu")))
	f.croftExits(1, "the controller remembers .*--executor-terraform", "up")
	f.croft("up", "--executor-terraform=", "--executor-concurrency=4")
	requireContainsNone(t, f.read("home/controller/flags.json"), "terraform", "concurrency", "no-executor")
}

// A panickingTracer panics when the first span of a name is started.
type panickingTracer struct {
	noop.Tracer
	spanName string
	once     sync.Once
}

func (p *panickingTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if name == p.spanName {
		p.once.Do(func() { panic("boom") })
	}
	return p.Tracer.Start(ctx, name, options...)
}

func TestAPanicFailsOneJobAndKeepsItsState(t *testing.T) {
	f := newFixture(t, "tofu", "--no-executor")
	login, err := api.ParseLogin(f.executorToken("lab"))
	require.NoError(t, err)
	client := executorclient.New(login)
	defer client.Close()

	// The executor runs in the test's own process, so that it can be given the tracer.
	settings := executor.DefaultSettings()
	settings.Sandbox = false
	settings.Download = false
	settings.Engines = map[template.EngineName]string{template.Tofu: f.enginePath()}
	lab, err := executor.New(executor.Config{
		Backend:  client,
		Settings: settings,
		Dir:      f.path("lab"),
		Place:    "here",
		Drained:  func() {},
		Tracer:   &panickingTracer{spanName: "save"},
		Logger:   loggo.NewContext(loggo.CRITICAL).GetLogger("executor"),
		Guard: func(run string) []string {
			return []string{croftPath, "executor", "guard", f.path("lab"), run, "1m"}
		},
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, worker.Stop(lab)) }()

	f.addStack("a", chainModule(""))
	f.croft("stack", "apply", "a", "--yes")
	f.croftExits(1, "the executor has a bug: boom", "stack", "apply", "a", "--yes", "--replace", "terraform_data.r1")
	require.Equal(t, 2, f.countStateVersions("a"))
	f.croft("stack", "plan", "a", "--exit-code")
}
