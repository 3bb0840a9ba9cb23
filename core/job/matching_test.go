package job_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func TestAPendingJobNamesTheFirstThingThatNoExecutorHas(t *testing.T) {
	const fits = "waiting for its turn on 1 executor"
	lab := job.Tags{"site": "lab"}

	for name, test := range map[string]struct {
		change func(*job.Job, *job.Executor)
		want   string
	}{
		"nothing is wrong": {
			change: func(*job.Job, *job.Executor) {},
			want:   fits,
		},
		"the executor has more tags than the job": {
			change: func(j *job.Job, e *job.Executor) {
				j.Tags = lab
				e.Tags = job.Tags{"site": "lab", "arch": "arm"}
			},
			want: fits,
		},
		"the executor lacks a tag": {
			change: func(j *job.Job, _ *job.Executor) { j.Tags = lab },
			want:   "no connected executor has the tags site=lab",
		},
		"an executor with tags is set aside": {
			change: func(_ *job.Job, e *job.Executor) { e.Tags = lab },
			want:   "no connected executor is without tags",
		},
		"a separate executor runs an operator's code": {
			change: func(j *job.Job, _ *job.Executor) { j.Confined = true },
			want:   fits,
		},
		"the built-in executor does not": {
			change: func(j *job.Job, e *job.Executor) {
				j.Confined = true
				e.Name = job.BuiltIn
			},
			want: "the built-in executor does not run an operator's",
		},
		"the executor only plans": {
			change: func(_ *job.Job, e *job.Executor) { e.Kinds = []job.Kind{job.Plan} },
			want:   "no executor without tags takes apply jobs",
		},
		"the executor has no engine": {
			change: func(j *job.Job, e *job.Executor) {
				j.RequiredVersion = ">= 1.6"
				e.Downloads = false
			},
			want: "(required_version >= 1.6), which the executors without tags lack",
		},
		"an import needs no engine": {
			change: func(j *job.Job, e *job.Executor) {
				j.Kind = job.Import
				e.Downloads = false
			},
			want: fits,
		},
		"the executor knows no workspaces": {
			change: func(j *job.Job, _ *job.Executor) { j.Workspace = "prod" },
			want:   "too old for a stack with a workspace",
		},
		"the stack needs its host": {
			change: func(j *job.Job, e *job.Executor) {
				j.Sandbox = job.SandboxOff
				e.Sandbox = true
			},
			want: "must run without a sandbox",
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := job.Job{Requirements: job.Requirements{Kind: job.Apply, Engine: template.Engine{Name: template.Tofu}}}
			executor := job.Executor{Name: "lab", Offer: job.Offer{Kinds: job.Kinds(), Downloads: true}}
			test.change(&j, &executor)

			assert.Contains(t, job.WhyPending(j, []job.Executor{executor}), test.want)
			assert.Equal(t, test.want == fits, executor.Fits(j.Requirements))
		})
	}
}

func TestAPendingJobSaysWhenNoExecutorIsThereToTakeIt(t *testing.T) {
	j := job.Job{Requirements: job.Requirements{Kind: job.Import}}
	assert.Contains(t, job.WhyPending(j, nil), "no executor is connected")

	draining := job.Executor{Name: "lab", Offer: job.Offer{Place: "here", Kinds: job.Kinds(), Draining: true}}
	assert.Equal(t, "every executor that could take it is stopping", job.WhyPending(j, []job.Executor{draining}))
	assert.Equal(t, job.ExecutorID("lab/here"), draining.ID())
}

func TestAnExecutorOfTheFirstReleaseGetsNoJobThatItWouldRunWrongly(t *testing.T) {
	first := executor("first", false)
	later := executor("later", false)
	later.Workspaces = true
	assert.True(t, first.Fits(job.Requirements{Kind: job.Plan}))

	for name, required := range map[string]job.Requirements{
		"a workspace":          {Kind: job.Plan, Workspace: "staging"},
		"a directory":          {Kind: job.Plan, Purpose: job.OfDirectory},
		"an identity":          {Kind: job.Plan, Identity: true},
		"a plain engine's run": {Kind: job.Plan, Run: job.Speculative},
	} {
		assert.False(t, first.Fits(required), name)
		assert.True(t, later.Fits(required), name)
	}
}
