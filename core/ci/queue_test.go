package ci_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/ci"
)

const (
	organisation = "https://git.test/acme"
	repository   = organisation + "/app"
)

func gitea(url string, labels ...string) ci.Forge {
	return ci.Forge{Type: ci.Gitea, URL: url, Labels: labels}
}

func jobFor(labels ...string) ci.Job {
	return ci.Job{Repository: repository, Labels: labels}
}

func TestARunnerGetsOnlyJobsOfItsScopeWhoseLabelsItHas(t *testing.T) {
	server := gitea("https://git.test").SourceID()
	github := ci.Forge{Type: ci.GitHub, URL: organisation, Labels: ci.Labels{"linux"}}
	for name, test := range map[string]struct {
		forge ci.Forge
		job   ci.Job
		want  bool
	}{
		"some of its labels":          {forge: gitea(organisation, "big", "linux"), job: jobFor("linux"), want: true},
		"one label too many":          {forge: gitea(organisation, "linux"), job: jobFor("linux", "big")},
		"a label in another case":     {forge: gitea(organisation, "linux"), job: jobFor("Linux")},
		"the same on GitHub":          {forge: github, job: jobFor("Linux"), want: true},
		"a name that begins the same": {forge: gitea("https://git.test/acm", "linux"), job: jobFor("linux")},
		"no tags":                     {forge: ci.Forge{Type: ci.GitLab, URL: repository}, job: jobFor()},
		"no tags, and untagged":       {forge: ci.Forge{Type: ci.GitLab, URL: repository, Untagged: true}, job: jobFor(), want: true},
	} {
		assert.Equal(t, test.want, test.forge.CanRun(test.job, server), name)
	}
}

func TestEachWaitingJobGoesToOnePool(t *testing.T) {
	wide := gitea(organisation, "big", "linux")
	narrow := gitea(organisation, "linux")
	ofRepository := gitea(repository, "big", "linux")
	for name, test := range map[string]struct {
		jobs       int
		candidates []ci.Candidate
		want       []int
	}{
		"fewer labels first":      {jobs: 2, candidates: []ci.Candidate{{Forge: wide, Room: 5}, {Forge: narrow, Room: 5}}, want: []int{0, 2}},
		"a machine that is there": {jobs: 2, candidates: []ci.Candidate{{Forge: wide, Ready: 1}, {Forge: narrow, Room: 5}}, want: []int{1, 1}},
		"a full pool spills over": {jobs: 3, candidates: []ci.Candidate{{Forge: wide, Room: 5}, {Forge: narrow, Room: 1}}, want: []int{2, 1}},
		"all are full":            {jobs: 4, candidates: []ci.Candidate{{Forge: wide, Room: 1}, {Forge: narrow, Room: 1}}, want: []int{1, 3}},
		"a repository's pool first": {
			jobs:       3,
			candidates: []ci.Candidate{{Forge: narrow, Ready: 5}, {Forge: ofRepository, Room: 1}},
			want:       []int{2, 1},
		},
		"none can run them": {jobs: 3, candidates: []ci.Candidate{{Forge: gitea(organisation, "big"), Room: 5}}, want: []int{0}},
	} {
		waiting := slices.Repeat([]ci.Job{jobFor("linux")}, test.jobs)
		assert.Equal(t, test.want, ci.Share(waiting, narrow.SourceID(), test.candidates), name)
	}
}

func TestAJobIsFoundByWhatItsPageShows(t *testing.T) {
	job := ci.JobRef{ID: "71", Name: "Build", URL: repository + "/actions/runs/4/jobs/0"}
	for typed, want := range map[string]bool{
		"71":                            true,
		"build":                         true,
		job.URL:                         true,
		repository + "/actions/runs/4/": true,
		repository + "/actions/runs/41": false,
		"7":                             false,
		"":                              false,
	} {
		assert.Equal(t, want, job.Matches(typed), typed)
	}
}
