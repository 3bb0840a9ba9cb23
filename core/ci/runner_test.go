package ci_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/machine"
)

func TestARunnersNameTellsItsMachineOnlyToItsOwnModel(t *testing.T) {
	const own, other = "9f2c01ab-0000-4000-8000-000000000000", "11111111-0000-4000-8000-000000000000"
	name := ci.NameRunner(own, "linux-2", "12", "0123456789k3j2")
	assert.Equal(t, ci.RunnerName("linux-2-12-9f2c01ab-k3j2"), name)

	id, isOwn := name.MachineIn(own)
	assert.True(t, isOwn)
	assert.Equal(t, machine.ID("12"), id)

	_, isOwn = name.MachineIn(other)
	assert.False(t, isOwn)
}

func TestARunnerIsRetiredOnlyWhereThatCannotEndAJob(t *testing.T) {
	onGitea := ci.Forge{Type: ci.Gitea}
	onGitHub := ci.Forge{Type: ci.GitHub}
	for name, test := range map[string]struct {
		runner ci.Runner
		want   ci.Step
	}{
		"new":                          {runner: ci.Runner{}, want: ci.Register},
		"removed before it registered": {runner: ci.Runner{Stage: ci.Draining}, want: ci.NoStep},
		"waiting for a job":            {runner: ci.Runner{ID: 1, Forge: onGitHub}, want: ci.NoStep},
		"draining on GitHub":           {runner: ci.Runner{ID: 1, Forge: onGitHub, Stage: ci.Draining}, want: ci.Retire},
		"retired":                      {runner: ci.Runner{ID: 1, Forge: onGitHub, Stage: ci.Draining, Retired: true}, want: ci.NoStep},
		"draining on Gitea":            {runner: ci.Runner{ID: 1, Forge: onGitea, Stage: ci.Draining}, want: ci.NoStep},
		"silent on Gitea":              {runner: ci.Runner{ID: 1, Forge: onGitea, Stage: ci.Silent}, want: ci.Retire},
		"silent with a hidden job":     {runner: ci.Runner{ID: 1, Forge: onGitea, Stage: ci.Silent, HasHadJob: true}, want: ci.CheckJob},
		"at work":                      {runner: ci.Runner{ID: 1, Forge: onGitea, HasHadJob: true, JobIsListed: true}, want: ci.NoStep},
		"ended":                        {runner: ci.Runner{ID: 1, Forge: onGitea, Stage: ci.Ended, Retired: true}, want: ci.Remove},
	} {
		assert.Equal(t, test.want, test.runner.NextStep(), name)
	}
}
