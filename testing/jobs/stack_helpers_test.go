package jobs_test

import (
	"github.com/stretchr/testify/require"
)

// A jobView is the output of croft job show.
type jobView struct {
	Status  string
	Error   string
	Message string
	Diff    string
	Percent int
	Changes changeCounts
	Engine  struct{ Name string }
}

// changeCounts has the numbers of resources that a plan affects.
type changeCounts struct {
	Add     int
	Change  int
	Destroy int
}

// A stackView is the output of croft stack show.
type stackView struct {
	Status     string
	Resources  []resourceView
	Unrecorded []resourceView
}

// A resourceView is one resource of a stackView.
type resourceView struct {
	Address string
	ID      string
}

// addStack writes a module to NAME/main.tf, pushes that directory as a template, and adds a stack of
// it with the flags. The template and the stack both have the name.
func (f *fixture) addStack(name, module string, flags ...string) {
	f.t.Helper()
	f.write(name+"/main.tf", module)
	f.croft("template", "push", name, name, "--engine", f.engine)
	f.croft(append([]string{"stack", "add", name, "--template", name}, flags...)...)
}

// stackJob runs a subcommand of croft stack that must succeed, and returns the id of its job.
func (f *fixture) stackJob(args ...string) string {
	f.t.Helper()
	args = append([]string{"stack"}, args...)
	return croftJSON[struct{ Job string }](f, args...).Job
}

// startApply queues an apply of a stack, and returns the id of its job without waiting for it.
func (f *fixture) startApply(stack string) string {
	f.t.Helper()
	return f.stackJob("apply", stack, "--yes", "--detach")
}

// requireNextJobWaitsBehind checks that another apply of the stack "a" waits for a job, and cancels that apply.
func (f *fixture) requireNextJobWaitsBehind(id string) {
	f.t.Helper()
	next := f.startApply("a")
	require.Equal(f.t, "waiting behind job "+id+" on stack a", f.showJob(next).Message)
	f.croft("job", "cancel", next)
}

// planAndApply saves a plan of a stack with the flags, and applies it. It returns what the apply printed.
func (f *fixture) planAndApply(stack string, planFlags ...string) string {
	f.t.Helper()
	plan := f.stackJob(append([]string{"plan", stack}, planFlags...)...)
	return f.croft("stack", "apply", stack, "--plan", plan)
}

// showJob returns a job as it is at present.
func (f *fixture) showJob(id string) jobView {
	f.t.Helper()
	return croftJSON[jobView](f, "job", "show", id)
}

// awaitJob waits for a job to end, and returns it. The job must end with the status.
func (f *fixture) awaitJob(id, wantStatus string) jobView {
	f.t.Helper()
	f.run("job", "wait", id) // The command fails for any job that does not succeed.
	job := f.showJob(id)
	if job.Status != wantStatus {
		log := f.croft("job", "logs", id)
		require.Equalf(f.t, wantStatus, job.Status, "the status of job %s: %s\n%.4000s", id, job.Error, log)
	}
	return job
}

// showStack returns a stack as it is at present.
func (f *fixture) showStack(stack string) stackView {
	f.t.Helper()
	return croftJSON[stackView](f, "stack", "show", stack)
}

// resourceAddresses returns the addresses of the resources in a stack's state.
func (f *fixture) resourceAddresses(stack string) []string {
	f.t.Helper()
	var addresses []string
	for _, resource := range f.showStack(stack).Resources {
		addresses = append(addresses, resource.Address)
	}
	return addresses
}

// countStateVersions returns how many versions of a stack's state are stored.
func (f *fixture) countStateVersions(stack string) int {
	f.t.Helper()
	list := croftJSON[struct{ Versions []struct{} }](f, "stack", "state", "list", stack)
	return len(list.Versions)
}
