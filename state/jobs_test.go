package state_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// A desk plays the executor of one stack.
type desk struct {
	t        *testing.T
	st       *state.State
	term     *state.Term
	at       state.Location
	model    *state.Model
	stack    *state.Stack
	executor job.Executor
}

func newDesk(t *testing.T, module template.Module) *desk {
	d := &desk{t: t, executor: job.Executor{Name: "lab", Offer: job.Offer{Place: "here", Run: "first", Kinds: job.Kinds(), Downloads: true}}}
	c := newConfig(t)
	d.at = c.Location
	d.st, d.model = open(t, c)
	d.term = beginTerm(t, d.st)
	_, err := d.st.PushTemplate(t.Context(), "", state.Push{Name: "t", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
	require.NoError(t, err)
	d.report(d.claim(), job.Report{Result: &job.Result{Status: job.Succeeded, Module: &module}})
	d.stack = d.model.Stack("s")
	require.NoError(t, d.stack.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: template.Ref{Name: "t"}}}))
	return d
}

func (d *desk) claim() *job.Order {
	order, err := d.st.Claim(d.t.Context(), d.executor, rand.Text())
	require.NoError(d.t, err)
	return order
}

func (d *desk) startApply() *job.Order {
	d.t.Helper()
	_, err := d.stack.Queue(d.t.Context(), "", state.NewJob{Kind: job.Apply})
	require.NoError(d.t, err)
	return d.claim()
}

func (d *desk) begin(o *job.Order, machines map[string]instance.ID) error {
	return d.st.Delivery(o.Pass).BeginApply(d.t.Context(), job.ApplyIntent{Machines: machines})
}

func (d *desk) report(o *job.Order, r job.Report) {
	d.t.Helper()
	_, err := d.st.Delivery(o.Pass).Report(d.t.Context(), r)
	require.NoError(d.t, err)
}

func (d *desk) status(o *job.Order) job.Status {
	j, _, err := d.st.Job(d.t.Context(), o.Job)
	require.NoError(d.t, err)
	return j.Status
}

func (d *desk) giveUp(o *job.Order) {
	require.NoError(d.t, d.term.Expire(d.t.Context(), job.Lease{Job: o.Job}))
	_, err := d.stack.Unlock(d.t.Context(), func(job.Job) bool { return true })
	is(d.t, err, state.ErrConflict)
	_, err = d.stack.Unlock(d.t.Context(), func(job.Job) bool { return false })
	require.NoError(d.t, err)
}

func stateFile(serial int, web instance.ID) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d, "outputs": {"croft_machines": {"value": {"web": {"id": %q}}}}}`, serial, web)
}

var succeeded = &job.Result{Status: job.Succeeded}

func TestAJobIsHandedOutOnceAndARepeatChangesNothing(t *testing.T) {
	d := newDesk(t, template.Module{})
	order := d.startApply()
	again, err := d.st.Claim(t.Context(), d.executor, order.Secret)
	require.NoError(t, err)
	equal(t, []*job.Order{again, d.claim()}, []*job.Order{order, nil})
	_, err = d.st.Delivery(order.Pass).Report(t.Context(), job.Report{State: stateFile(1, "")})
	is(t, err, state.ErrConflict)
	require.NoError(t, d.begin(order, nil))
	require.NoError(t, d.begin(order, nil))

	lines := []job.Line{{Text: "a"}, {Text: "b"}, {Text: "c"}}
	for _, r := range []job.Report{
		{Lines: lines[:2], State: stateFile(2, "")}, {Lines: lines[:1], State: stateFile(1, "")},
		{From: 1, Lines: lines[1:], Result: succeeded}, {From: 3, Lines: lines, State: stateFile(3, ""), Result: &job.Result{Status: job.Failed}},
	} {
		d.report(order, r)
	}
	page, err := d.st.JobLog(t.Context(), order.Job, 1)
	require.NoError(t, err)
	equal(t, page.Lines, lines[1:])
	file, err := d.stack.Pull(t.Context(), 0)
	require.NoError(t, err)
	equal(t, []string{string(page.Job.Status), string(file)}, []string{"succeeded", string(stateFile(2, ""))})
}

func TestAJobThatWasGivenUpMayNotApply(t *testing.T) {
	d := newDesk(t, template.Module{})
	first := d.startApply()
	require.NoError(t, d.term.Expire(t.Context(), job.Lease{Job: first.Job}))
	second := d.startApply()
	is(t, d.begin(first, nil), state.ErrConflict)
	news, err := d.st.NotificationFor(t.Context(), d.executor.ID())
	require.NoError(t, err)
	equal(t, news.Stops, map[job.ID]job.Stop{first.Job: job.Interrupt})
	d.report(first, job.Report{Result: &job.Result{Status: job.Canceled}})
	_, err = d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
	is(t, err, state.ErrConflict)

	require.NoError(t, d.st.NoteExecutorConnected(t.Context(), d.executor))
	equal(t, d.status(second), job.Running)
	d.executor.Run = "second"
	require.NoError(t, d.st.NoteExecutorConnected(t.Context(), d.executor))
	equal(t, []job.Status{d.status(first), d.status(second)}, []job.Status{job.Lost, job.Lost})
}

func TestAStackKeepsItsLatestJobsAndStatesAndAnyJobThatMayStillDeliver(t *testing.T) {
	d := newDesk(t, template.Module{})
	lost := d.startApply()
	require.NoError(t, d.begin(lost, nil))
	d.giveUp(lost)
	for serial := range 105 {
		order := d.startApply()
		require.NoError(t, d.begin(order, nil))
		d.report(order, job.Report{State: stateFile(serial, ""), Result: succeeded})
	}
	jobs, err := d.model.Jobs(t.Context(), "s", 1000)
	require.NoError(t, err)
	d.report(lost, job.Report{State: stateFile(1, ""), Result: succeeded})
	versions, current, err := d.stack.Versions(t.Context())
	require.NoError(t, err)
	equal(t, []int{len(jobs), len(versions), current}, []int{101, 100, 105})
	equal(t, versions[99].Side, true)
}

func TestOnlyAnApplyThatReplacesAMachineArmsItsSecretForOneMoreJoin(t *testing.T) {
	d := newDesk(t, template.Module{Machines: []string{"web"}})
	var userData string
	apply := func(planned instance.ID) *job.Order {
		order := d.startApply()
		var variables map[string]map[string]string
		require.NoError(t, json.Unmarshal(order.Variables, &variables))
		if userData != "" {
			equal(t, variables[template.UserDataVariable]["web"], userData)
		}
		userData = variables[template.UserDataVariable]["web"]
		require.NoError(t, d.begin(order, map[string]instance.ID{"web": planned}))
		return order
	}
	join := func(agent string) error {
		secret, credential := regexp.MustCompile(`"join_secret":"(.*?)"`).FindStringSubmatch(userData)[1], strings.Repeat(agent, 26)
		if err := d.model.Join(t.Context(), "0", secret, credential); err != nil {
			return err
		}
		return d.model.Agent("0", credential).Report(t.Context(), inventory.Report{Version: "1", Status: machine.AgentStarted})
	}

	order := apply("")
	d.report(order, job.Report{State: stateFile(1, "i-1"), Result: succeeded})
	equal(t, d.status(order), job.Running)
	require.NoError(t, join("a"))
	equal(t, d.status(order), job.Succeeded)
	machines, err := d.model.Provisioner(machine.CloudOwner).Machines(t.Context(), []machine.ID{"0"})
	require.NoError(t, err)
	equal(t, len(machines), 0)

	order = apply("i-1")
	is(t, join("b"), errors.Unauthorized)
	d.report(order, job.Report{Result: succeeded})

	// The plan did not know the id, and it stayed the same.
	d.report(apply(""), job.Report{Result: succeeded})
	is(t, join("b"), errors.Unauthorized)

	// The new agent comes before the apply has ended.
	order = apply("")
	require.NoError(t, join("a"))
	require.NoError(t, join("b"))
	is(t, join("a"), errors.Unauthorized)
	d.report(order, job.Report{State: stateFile(2, "i-2"), Result: succeeded})
	equal(t, d.status(order), job.Succeeded)

	// It comes after.
	order = apply("")
	d.report(order, job.Report{State: stateFile(3, "i-3"), Result: succeeded})
	equal(t, d.status(order), job.Running)
	require.NoError(t, join("c"))
	is(t, join("d"), errors.Unauthorized)
	equal(t, d.status(order), job.Succeeded)

	// It comes, and the apply fails with the old id in the output. The next replaces nothing.
	order = apply("")
	require.NoError(t, join("d"))
	d.report(order, job.Report{State: stateFile(4, "i-3"), Result: &job.Result{Status: job.Failed}})
	order = apply("i-4")
	d.report(order, job.Report{State: stateFile(5, "i-4"), Result: succeeded})
	is(t, join("e"), errors.Unauthorized)
	equal(t, d.status(order), job.Succeeded)

	// The same with ids that plans know, and the next replaces it again.
	order = apply("i-5")
	require.NoError(t, join("e"))
	d.report(order, job.Report{State: stateFile(6, "i-4"), Result: &job.Result{Status: job.Failed}})
	apply("i-6")
	require.NoError(t, join("f"))
}

func TestNoLostTerraformStateWhenItComesBeforeTheNextJobApplies(t *testing.T) {
	d := newDesk(t, template.Module{Machines: []string{"web"}})
	lost := d.startApply()
	require.NoError(t, d.begin(lost, nil))
	d.giveUp(lost)
	next := d.startApply()
	d.report(lost, job.Report{State: stateFile(1, "i-1"), Result: succeeded})
	is(t, d.begin(next, nil), state.ErrConflict)
	detail, err := d.stack.Detail(t.Context())
	require.NoError(t, err)
	equal(t, []any{d.status(next), detail.Status, detail.State.Job, detail.Machines["web"]}, []any{job.Failed, stack.Applied, lost.Job, machine.ID("0")})
}

func TestADestroyDropsTheMachinesOfALostJobThatNeverJoined(t *testing.T) {
	d := newDesk(t, template.Module{Machines: []string{"web"}})
	lost := d.startApply()
	require.NoError(t, d.begin(lost, nil))
	d.giveUp(lost)
	_, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Destroy})
	require.NoError(t, err)
	_, err = d.model.Machine(t.Context(), "0")
	is(t, err, errors.NotFound)
}

func TestSecretsStayPutInTheIDsOfUnrecordedResources(t *testing.T) {
	d := newDesk(t, template.Module{Parameters: []template.Parameter{{Name: "key", Sensitive: true, Default: []byte(`"hunter2"`)}}})
	order := d.startApply()
	require.NoError(t, d.begin(order, nil))
	d.report(order, job.Report{
		Journal: []job.JournalEntry{{Resource: job.Resource{Address: "vm.a", ID: "hunter2/a"}}, {Resource: job.Resource{Address: "vm.b", ID: "hunter2/b"}}},
		State:   []byte(`{"version": 4, "lineage": "l", "resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "hunter2/a"}}]}]}`),
		Result:  succeeded,
	})
	detail, err := d.stack.Detail(t.Context())
	require.NoError(t, err)
	equal(t, detail.Unrecorded, []stack.Unrecorded{{Resource: job.Resource{Address: "vm.b", ID: "***/b"}, Job: order.Job}})
	equal(t, detail.Resources[0].ID, "***/a")
}

func TestAnOperatorsCodeNeverReachesABuiltInExecutorThatComesLater(t *testing.T) {
	d := newDesk(t, template.Module{})
	operator := state.WithActor(t.Context(), &state.Actor{Token: access.Token{Role: access.Operator}})
	_, err := d.st.PushTemplate(operator, "", state.Push{Name: "own", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
	require.NoError(t, err)
	require.NoError(t, d.stack.Set(operator, stack.Edit{Set: stack.Settings{Env: map[string]string{"LD_PRELOAD": "x"}}}))
	plan := func() {
		_, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
		require.NoError(t, err)
	}
	plan()
	d.executor.Name = job.BuiltIn
	equal(t, d.claim(), nil)
	require.NoError(t, d.stack.Set(t.Context(), stack.Edit{}))
	plan()
	equal(t, d.claim().Job, 4)
	d.executor.Name = "lab"
	equal(t, []job.ID{d.claim().Job, d.claim().Job}, []job.ID{2, 3})
}
