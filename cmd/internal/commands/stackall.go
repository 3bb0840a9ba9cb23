package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/inorder"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// With --all, each stack gets the jobs that the command would give it alone, once the stacks before it
// have had theirs. So Ctrl-C leaves the running jobs alone, and queues no more.

// flagsForAllStacks are the flags that can go with --all.
var flagsForAllStacks = []string{"all", "format", "json", "timeout", "exit-code", "refresh-only"}

// callPatiently makes a call. If it is one of many, it is repeated until the controller is back.
func callPatiently[Request, Response any](
	ctx context.Context,
	isOneOfMany bool,
	call func(context.Context, *Request) (*Response, error),
	request *Request,
) (*Response, error) {
	if isOneOfMany {
		return follow.Call(ctx, call, request)
	}
	return call(ctx, request)
}

// An allStacksRun is one run of a command with --all.
type allStacksRun struct {
	command *stackJobCommand
	stacks  map[string]*croftv1.Stack
	graph   stack.Graph

	// mu guards the terminal, and the fields below.
	mu      sync.Mutex
	results map[string]view.StackResult

	// plans has the job of each stack that was planned.
	plans map[string]*croftv1.Job
}

func (c *stackJobCommand) newAllStacksRun(ctx context.Context) (*allStacksRun, error) {
	response, err := c.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: c.modelName()})
	if err != nil {
		return nil, err
	}
	run := &allStacksRun{
		command: c,
		stacks:  map[string]*croftv1.Stack{},
		results: map[string]view.StackResult{},
		plans:   map[string]*croftv1.Job{},
	}
	// A stack that is the instance of a machine belongs to its provisioner.
	users := slices.DeleteFunc(response.GetStacks(), func(listed *croftv1.Stack) bool { return listed.Machine != nil })
	for _, listed := range users {
		if !belongsToPlainEngine(listed) {
			continue
		}
		if c.options.GetDestroy() && listed.GetResourceCount() > 0 {
			return nil, errors.Errorf("only a plain engine has the present code of stack %s, so first destroy it with that", listed.GetName())
		}
		c.notef("Stack %s is left out, since only a plain engine has its present code.", listed.GetName())
	}
	users = slices.DeleteFunc(users, belongsToPlainEngine)
	for _, listed := range users {
		run.stacks[listed.GetName()] = listed
	}
	run.graph = graphOf(users)
	if c.options.GetDestroy() {
		run.graph = run.graph.Reversed()
	}
	return run, nil
}

func belongsToPlainEngine(listed *croftv1.Stack) bool {
	return listed.GetLacksCode() || listed.GetExecution() == stack.Local.String()
}

// graphOf returns the graph in which each of some stacks comes after those whose outputs it takes.
func graphOf(stacks []*croftv1.Stack) stack.Graph {
	graph := stack.Graph{}
	for _, listed := range stacks {
		refs, _ := inventory.ParseOutputRefs(listed.GetVarsFrom()) // The controller has checked them.
		graph[listed.GetName()] = slices.DeleteFunc(refs.Stacks(), func(source string) bool {
			return !slices.ContainsFunc(stacks, func(other *croftv1.Stack) bool { return other.GetName() == source })
		})
	}
	return graph
}

// applyAll applies or destroys every stack. A person is asked about each plan, so then they go one at a time.
func (c *stackJobCommand) applyAll(ctx context.Context) error {
	run, err := c.newAllStacksRun(ctx)
	if err != nil {
		return err
	}
	if c.options.GetDestroy() {
		if err := run.checkAllMayBeDestroyed(ctx); err != nil {
			return err
		}
	}
	if !c.assumeYes && !c.stdinIsTerminal() && len(run.stacks) > 0 {
		verb := "apply"
		if c.options.GetDestroy() {
			verb = "destroy the resources of"
		}
		return c.confirm(ctx, verb+" stack "+strings.Join(run.graph.Order(), ", "))
	}

	oneAtATime := !c.assumeYes
	run.each(ctx, oneAtATime, func(own *stackJobCommand) error {
		return own.planAndApplyStack(ctx, run.stacks[own.stackName])
	})
	return run.finish(ctx)
}

// checkAllMayBeDestroyed refuses at the start a destroy that would surely stop halfway.
func (r *allStacksRun) checkAllMayBeDestroyed(ctx context.Context) error {
	status, err := r.command.getStatus(ctx, r.command.modelName())
	if err != nil {
		return err
	}
	for _, name := range r.graph.Order() {
		target := r.stacks[name]
		if was := stack.Status(target.GetStatus()); was == stack.New || was == stack.Destroyed {
			continue
		}
		if target.GetProtect() {
			return errors.Errorf("nothing was destroyed, since stack %s is protected", name)
		}
		for _, m := range status.GetMachines() {
			if slices.Contains(target.GetReadByPools(), m.GetPool()) {
				return errors.Errorf("nothing was destroyed, since stack %s is read by pool %s, which has machines", name, m.GetPool())
			}
		}
	}
	return nil
}

// planAll plans every stack. One whose inputs are still to be made cannot be planned yet, and that is no failure.
func (c *stackPlanCommand) planAll(ctx context.Context) error {
	run, err := c.newAllStacksRun(ctx)
	if err != nil {
		return err
	}
	const oneAtATime = false
	run.each(ctx, oneAtATime, func(own *stackJobCommand) error { return run.planOne(ctx, own) })

	if err := run.finish(ctx); err != nil {
		return err
	}
	for _, planned := range run.plans {
		if c.exitCode && planned.GetChanges().GetAny() {
			return errDifference
		}
	}
	return nil
}

func (r *allStacksRun) planOne(ctx context.Context, own *stackJobCommand) error {
	id, err := own.queuePlan(ctx)
	if err != nil && r.awaitsApplyOfInputs(own.stackName) {
		r.record(view.StackResult{Stack: own.stackName, Result: view.StackDeferred, Message: r.stacks[own.stackName].GetMessage()})
		return nil
	}
	if err != nil {
		return err
	}
	planned, err := own.followAndShowPlan(ctx, id)
	if err != nil {
		return err
	}

	r.mu.Lock()
	r.plans[own.stackName] = planned
	r.mu.Unlock()
	message := view.ChangesText(planned.GetChanges())
	if awaitsApproval(planned) {
		message += "; it awaits approval"
	}
	r.record(view.StackResult{Stack: own.stackName, Job: id, Result: view.StackSucceeded, Message: message})
	return nil
}

// awaitsApplyOfInputs reports whether a stack lacks an input that the apply of another stack may yet give it.
func (r *allStacksRun) awaitsApplyOfInputs(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	mayGainOutputs := func(source string) bool {
		return r.results[source].Result == view.StackDeferred || r.plans[source].GetChanges().GetOutputs() > 0
	}
	return r.stacks[name].GetLacksInput() && slices.ContainsFunc(r.graph[name], mayGainOutputs)
}

func (r *allStacksRun) record(result view.StackResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isRecorded := r.results[result.Stack]; !isRecorded {
		r.results[result.Stack] = result
	}
}

// each calls work with a command for each stack, and records how that ended unless work has done so.
func (r *allStacksRun) each(ctx context.Context, oneAtATime bool, work func(own *stackJobCommand) error) {
	skipped := inorder.Run(ctx, r.graph, oneAtATime, func(name string) error {
		own := r.commandFor(name, oneAtATime)
		err := work(own)

		result := view.StackResult{Stack: name, Job: own.lastJobID, Result: view.StackSucceeded}
		if err != nil {
			result.Result = view.StackFailed
			result.Message = own.explain(err)
		}
		if errors.Is(err, errAwaitsApproval) {
			result.Result = view.StackAwaitsApproval
		}
		r.record(result)
		return err
	})

	for name, cause := range skipped {
		message := "the command was interrupted"
		if cause != "" {
			message = fmt.Sprintf("it comes after stack %s", cause)
		}
		r.record(view.StackResult{Stack: name, Result: view.StackSkipped, Message: message})
	}
}

// commandFor returns the command for one stack. Where several run at once, each line of theirs begins with the stack's name.
func (r *allStacksRun) commandFor(name string, hasTerminal bool) *stackJobCommand {
	own := &stackJobCommand{session: new(*r.command.session), stackName: name, all: true, followTimeout: r.command.followTimeout}
	own.options.Destroy = r.command.options.GetDestroy()
	own.options.RefreshOnly = r.command.options.GetRefreshOnly()

	if hasTerminal {
		own.notef("\nStack %s:", name)
		return own
	}
	own.stdout = relay.NewPrefixWriter(own.stdout, name+": ", &r.mu)
	own.stderr = relay.NewPrefixWriter(own.stderr, name+": ", &r.mu)
	return own
}

// finish prints how each stack has ended, and fails unless all have succeeded.
func (r *allStacksRun) finish(ctx context.Context) error {
	c := r.command
	results := make([]view.StackResult, 0, len(r.results))
	var unfinished []string
	for _, name := range r.graph.Order() {
		result := r.results[name]
		results = append(results, result)
		if result.Result != view.StackSucceeded && result.Result != view.StackDeferred {
			unfinished = append(unfinished, name)
		}
	}

	if c.format == output.AsMarkdown {
		view.StackResultsMarkdown(c.stdout, results, r.plans)
	} else if err := c.print(output.Object{"stacks": results}, func() { view.StackResults(c.stdout, results) }); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	if len(unfinished) > 0 {
		return errors.Errorf("%d of %s did not succeed: %s", len(unfinished), text.Count(len(results), "stack"), text.Join(unfinished))
	}
	return nil
}
