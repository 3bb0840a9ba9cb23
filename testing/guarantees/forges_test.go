package guarantees_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simforge"
)

// A forgeTest has a cluster whose pools can take the jobs of a stand-in.
type forgeTest struct {
	*cluster.Harness
	forge *simforge.Forge
}

// onEachForge runs a test once for each type of forge.
func onEachForge(t *testing.T, test func(*testing.T, forgeTest)) {
	t.Parallel()
	for _, forgeType := range []ci.Type{ci.Gitea, ci.GitHub, ci.GitLab} {
		t.Run(string(forgeType), func(t *testing.T) { onForge(t, forgeType, test) })
	}
}

// pool returns the YAML of a pool that has the forge, with some labels, and a scale.
func (f forgeTest) pool(labels, scale string) string {
	return fmt.Sprintf("{scale: {%s}, forge: {type: %s, url: %q, credential: forge, labels: [%s]}}", scale, f.forge.Type, simforge.URL, labels)
}

// onForge runs a test on one type of forge.
func onForge(t *testing.T, forgeType ci.Type, test func(*testing.T, forgeTest)) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		test(t, forgeTest{Harness: h, forge: h.AddForge(forgeType)})
	})
}

// applyWebPoolWith gives the pool some more keys.
func (f forgeTest) applyWebPoolWith(scale, keys string) {
	f.Apply("pools: {web: {" + keys + ", " + strings.TrimPrefix(f.pool("web", scale), "{") + "}")
}

func (f forgeTest) applyWebPool(scale string) {
	f.Apply("pools: {web: " + f.pool("web", scale) + "}")
}

func (f forgeTest) awaitJobs(limit time.Duration, jobStatus simforge.Status, count int) {
	f.Await(limit, fmt.Sprint(count, " jobs with the status ", jobStatus), func() bool { return len(f.forge.Jobs(jobStatus)) == count })
}

func (f forgeTest) awaitIdle(count int) {
	f.Await(2*time.Minute, fmt.Sprint(count, " idle machines"), func() bool { return f.Pool("web").Load.Idle == count })
}

func (f forgeTest) awaitNothingLeft(limit time.Duration) {
	f.AwaitReady(limit, 0)
	f.Await(2*time.Minute, "the end of the last runner", func() bool { return len(f.forge.Runners()) == 0 })
}

func (f forgeTest) removedMachines() int {
	removed, err := f.Model().RemovedMachines(context.Background())
	f.Must(err)
	return len(removed)
}

func TestEachJobGetsOneMachineAndLeavesNothing(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 4, idle-timeout: 1m")
		f.forge.Submit(1, time.Minute, "other")
		f.forge.Submit(3, time.Minute, "web")
		f.awaitJobs(3*time.Minute, simforge.Succeeded, 3)
		f.awaitNothingLeft(time.Minute)

		removed, err := f.Model().RemovedMachines(t.Context())
		require.NoError(t, err)
		require.Len(t, removed, 3)
		for _, job := range f.forge.Jobs(simforge.Succeeded) {
			id, _ := ci.RunnerName(job.Runner.Name).MachineIn(f.UUID)
			i := slices.IndexFunc(removed, func(m inventory.RemovedMachine) bool { return m.ID == id })
			assert.Equal(t, fmt.Sprint(job.ID), removed[i].Job.ID)
		}
	})
}

func TestAJobThatNoQueueShowsIsFoundAfterwards(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 1")
		f.forge.Submit(1, time.Millisecond, "web")
		f.awaitJobs(time.Minute, simforge.Succeeded, 1)
		f.awaitNothingLeft(10 * time.Minute)
		f.Pass(5 * time.Second) // GitHub's word of the job may come after the machine has gone.

		removed, err := f.Model().RemovedMachines(t.Context())
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(f.forge.Jobs(simforge.Succeeded)[0].ID), removed[0].Job.ID)
	})
}

func TestNoMachineGetsTheForgesToken(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 1, min: 1")
		f.awaitIdle(1)
		launch := f.Host(f.Machines()[0].Instance.ID).Launches(work.Run)[0]
		assert.NotContains(t, fmt.Sprint(launch), simforge.Token)
		assert.Contains(t, launch.Secrets, f.forge.Runners()[0].Secret(), "its own credential is masked")
	})
}

func TestAJobThatArrivesInTheInstantOfARemovalIsNotCutShort(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 1, min: 1")
		// The removal comes from just before the runner's next request until long after that.
		delays := []time.Duration{0, 300 * time.Millisecond, 700 * time.Millisecond, time.Second, 2 * time.Second, 20 * time.Second}
		for round, delay := range delays {
			f.awaitIdle(1)
			doomed := f.Machines()[len(f.Machines())-1]
			f.forge.Submit(1, 5*time.Minute, "web")
			f.Pass(delay)
			f.Remove(state.RemoveOptions{}, doomed.ID)
			f.awaitJobs(10*time.Minute, simforge.Succeeded, round+1)
		}
		assert.Empty(t, f.forge.Jobs(simforge.CutShort))
	})
}

func TestASilentMachineStaysWhileItsForgeShowsAJob(t *testing.T) {
	onEachForge(t, func(_ *testing.T, f forgeTest) {
		f.applyWebPool("max: 1, min: 1")
		f.awaitIdle(1)
		silent := f.Machines()[0]
		f.StopAgent(silent.Instance.ID)
		f.forge.Submit(1, time.Hour, "web")
		f.awaitJobs(time.Minute, simforge.Running, 1)

		f.awaitJobs(61*time.Minute, simforge.Succeeded, 1)
		f.Await(10*time.Minute, "the end of the silent machine", func() bool { return !f.Exists(silent.Instance.ID) })
	})
}

func TestAForgeThatIsAwayRemovesNothing(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 3, spare: 2, idle-timeout: 2m")
		f.awaitIdle(2)
		f.forge.SetFault(simforge.Away)
		f.Pass(time.Minute)
		f.applyWebPool("max: 3, idle-timeout: 2m")
		f.Pass(time.Hour)
		assert.Equal(t, 2, countAlive(f.Harness))
		assert.Equal(t, status.PoolDegraded, f.Pool("web").Status)
		assert.Contains(t, f.Pool("web").Message, "cannot watch its forge")

		f.forge.SetFault(simforge.NoFault)
		f.awaitNothingLeft(10 * time.Minute)
		assert.Equal(t, status.PoolReady, f.Pool("web").Status)
	})
}

func TestAForgeThatLiesRemovesNothing(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 2, min: 2")
		f.awaitIdle(2)
		f.forge.Submit(1, time.Hour, "web")
		f.awaitJobs(time.Minute, simforge.Running, 1)
		f.forge.SetFault(simforge.Lie)
		f.Pass(50 * time.Minute)
		assert.Zero(t, f.removedMachines())
		assert.Len(t, f.forge.Runners(), 2)
	})
}

func TestTheRunnerOfASilentMachineKeepsAJobThatItsForgeHides(t *testing.T) {
	onForge(t, ci.Gitea, func(_ *testing.T, f forgeTest) {
		f.applyWebPool("max: 1")
		f.forge.Submit(1, time.Hour, "web")
		f.Pass(2 * time.Minute)
		f.StopAgent(f.Machines()[0].Instance.ID)
		f.Pass(15 * time.Minute)

		f.forge.SetFault(simforge.Lie)
		f.Pass(5 * time.Minute)
		f.forge.SetFault(simforge.NoFault)

		f.awaitJobs(time.Hour, simforge.Succeeded, 1)
	})
}

func TestAMachineThatCannotStartYetIsRegisteredOnce(t *testing.T) {
	onForge(t, ci.Gitea, func(t *testing.T, f forgeTest) {
		models := []string{"default"}
		f.Must(f.State().SetCredential(t.Context(), "other", state.CredentialChange{Secrets: model.Secrets{"A": "a-secret"}, Grants: models}))
		f.applyWebPoolWith("max: 1", "credentials: [other]")
		f.Must(f.State().RevokeCredential(t.Context(), "other", models))
		f.forge.Submit(1, time.Second, "web")
		f.Pass(time.Minute)
		assert.LessOrEqual(t, len(f.forge.Runners()), 1)

		f.Must(f.State().GrantCredential(t.Context(), "other", models))
		f.awaitJobs(time.Minute, simforge.Succeeded, 1)
		f.awaitNothingLeft(time.Minute)
	})
}

func TestARecreatedMachinesLongJobHoldsUpNoOtherJob(t *testing.T) {
	onForge(t, ci.Gitea, func(_ *testing.T, f forgeTest) {
		f.applyWebPoolWith("max: 10", "strategy: recreate")
		f.forge.Submit(1, 3*time.Hour, "web")
		f.awaitJobs(time.Minute, simforge.Running, 1)
		f.applyWebPoolWith("max: 10", "strategy: recreate, env: {VERSION: two}")
		f.Pass(time.Minute)

		f.forge.Submit(1, time.Second, "web")
		f.awaitJobs(time.Minute, simforge.Succeeded, 1)
	})
}

func TestJobsGoPastAPoolThatCannotRegisterItsRunners(t *testing.T) {
	onForge(t, ci.GitLab, func(_ *testing.T, f forgeTest) {
		f.forge.SetFaults(func(r *http.Request) simforge.Fault {
			if strings.Contains(bodyOf(r), `"web-`) {
				return simforge.Away
			}
			return simforge.NoFault
		})
		f.Apply("pools: {web: " + f.pool("linux", "max: 2") + ", wide: " + f.pool("linux, big", "max: 5") + "}")
		f.forge.Submit(1, time.Second, "linux")
		f.awaitJobs(5*time.Minute, simforge.Succeeded, 1)
	})
}

func bodyOf(r *http.Request) string {
	if r.GetBody == nil {
		return ""
	}
	// A body in memory cannot fail.
	body, _ := r.GetBody()
	content, _ := io.ReadAll(body)
	return string(content)
}

func TestARegistrationWhoseAnswerIsLostIsNotLeaked(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		theirs := f.forge.AddRunner("web-0-00000000-abcd")
		losses := 3
		f.forge.SetFaults(func(r *http.Request) simforge.Fault {
			registers := slices.ContainsFunc([]string{"/Register", "/generatejitconfig", "/user/runners"},
				func(end string) bool { return strings.HasSuffix(r.URL.Path, end) })
			if !registers || losses == 0 {
				return simforge.NoFault
			}
			losses--
			return simforge.LoseAnswer
		})
		f.applyWebPool("max: 1, min: 1")
		f.AwaitSaying(time.Minute, "0", "cannot register its runner")
		f.awaitIdle(1)
		f.Await(time.Minute, "the end of the strays", func() bool { return len(f.forge.Runners()) == 2 })
		assert.Zero(t, f.removedMachines(), "the runner that stays is the machine's")

		_, err := f.Model().RemovePool(t.Context(), "web", nil)
		require.NoError(t, err)
		f.Await(2*time.Minute, "the clean-up", func() bool { return len(f.Machines()) == 0 && len(f.Summary().CleanUps) == 0 })
		assert.Equal(t, []simforge.Runner{theirs}, f.forge.Runners())
		assert.Empty(t, f.forge.ScaleSets())
	})
}

func TestAModelStaysUntilItsRunnersAreRemoved(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 1, min: 1")
		f.awaitIdle(1)
		f.forge.SetFault(simforge.Away)
		const force = false
		f.Must(f.Model().Remove(t.Context(), force))
		f.Remove(state.RemoveOptions{Force: true}, "0")
		f.Pass(10 * time.Minute)
		assert.Contains(t, f.Summary().Message(), "cannot remove its runners from "+simforge.URL)
		assert.ErrorContains(t, f.State().RemoveCredential(t.Context(), "forge"), "still needs")

		f.forge.SetFault(simforge.NoFault)
		f.Await(2*time.Minute, "the end of the model", func() bool { return f.Summary().Model.Life == machine.Dead })
		assert.Empty(t, f.forge.Runners())
	})
}

func TestPoolsWhoseLabelsOverlapStartOneMachineForAJob(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.Apply("pools: {web: " + f.pool("linux", "max: 2") + ", wide: " + f.pool("linux, big", "max: 5") + "}")
		f.Pass(10 * time.Second)
		f.forge.Submit(1, 10*time.Minute, "linux")
		f.awaitJobs(time.Minute, simforge.Running, 1)
		f.Pass(time.Minute)
		assert.Len(t, f.Machines(), 1)
		assert.Zero(t, f.removedMachines())
	})
}

func TestJobsSpillOverFromAFullPoolToOneOfAnotherModel(t *testing.T) {
	onForge(t, ci.Gitea, func(t *testing.T, f forgeTest) {
		other := f.AddModel("other")
		f.Must(f.State().SetCredential(t.Context(), "forge", state.CredentialChange{Grants: []string{"default", "other"}}))
		f.applyWebPool("max: 2")
		ofOrganisation := strings.Replace(f.pool("web", "max: 9"), "/acme/app", "/acme", 1)
		declared, err := fleet.Parse("fleet.yaml", []byte("{model: other, pools: {web: "+ofOrganisation+"}}"), nil)
		require.NoError(t, err)
		_, err = f.State().Apply(t.Context(), declared, state.ApplyOptions{})
		require.NoError(t, err)

		f.forge.Submit(5, time.Hour, "web")
		f.awaitJobs(time.Minute, simforge.Running, 5)
		f.Pass(time.Minute)
		assert.Len(t, f.Machines(), 2)
		assert.Len(t, other.Machines(), 3)
	})
}

func TestAJobThatWaitsHasAMessageThatSaysWhy(t *testing.T) {
	onEachForge(t, func(_ *testing.T, f forgeTest) {
		awaitMessage := func(phrase string) {
			f.Await(2*time.Minute, phrase, func() bool { return strings.Contains(f.Pool("web").Message, phrase) })
		}
		f.Set("max-instances=0")
		f.applyWebPool("max: 2")
		f.forge.Submit(1, time.Hour, "web")
		awaitMessage("max-instances")

		f.Set("max-instances=10")
		f.forge.Submit(2, time.Hour, "web")
		awaitMessage("it is at its max of 2, with 1 job waiting")
	})
}

func TestARunnerThatItsForgeHasDeletedIsReplacedOnceJobsWait(t *testing.T) {
	onEachForge(t, func(_ *testing.T, f forgeTest) {
		f.applyWebPool("max: 1, min: 1")
		f.awaitIdle(1)
		f.forge.DeleteRunner(f.forge.Runners()[0].ID)
		f.forge.Submit(1, time.Second, "web")
		f.awaitJobs(8*time.Minute, simforge.Succeeded, 1)
	})
}

func TestARunnerThatEndsWithoutAJobBacksOffWhateverItsExitCode(t *testing.T) {
	for name, failure := range map[string]string{"0": "", "1": "exited with 1"} {
		t.Run(name, func(t *testing.T) {
			onForge(t, ci.GitHub, func(t *testing.T, f forgeTest) {
				f.applyWebPool("max: 1, min: 1")
				// Each runner outlasts min-ready, as GitHub's does while it retries.
				for range 40 {
					f.Pass(15 * time.Second)
					for _, m := range f.Machines() {
						if time.Since(m.RunSince) > 10*time.Second {
							f.Host(m.Instance.ID).End(work.Run, failure)
						}
					}
				}
				assert.Less(t, f.removedMachines(), 13)
				assert.Greater(t, f.removedMachines(), 6, "it waits for at most a minute")
			})
		})
	}
}

func TestAControllerThatHasCrashedTakesOverItsOwnSession(t *testing.T) {
	onForge(t, ci.GitHub, func(_ *testing.T, f forgeTest) {
		f.applyWebPool("max: 1")
		f.Pass(time.Minute)
		f.Restart(time.Second)
		f.forge.Submit(1, time.Second, "web")
		f.awaitJobs(30*time.Second, simforge.Succeeded, 1)
	})
}

func TestAnIdleHourStaysWithinItsCallsHoweverManyPoolsThereAre(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		var pools []string
		for i := range 10 {
			pool := f.pool(fmt.Sprint("label", i), "max: 1")
			if i%2 == 0 && f.forge.Type != ci.GitLab {
				pool = strings.Replace(pool, "/acme/app", "/acme", 1)
			}
			pools = append(pools, fmt.Sprintf("pool%d: %s", i, pool))
		}
		f.Apply("pools: {" + strings.Join(pools, ", ") + "}")
		f.Pass(time.Minute)
		before := f.forge.Calls()
		f.Pass(time.Hour)
		assert.LessOrEqual(t, f.forge.Calls()-before, 3600)
		t.Logf("%d calls", f.forge.Calls()-before)

		f.forge.Submit(1, time.Second, "label3")
		f.awaitJobs(30*time.Second, simforge.Succeeded, 1)
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	onEachForge(t, func(t *testing.T, f forgeTest) {
		f.applyWebPool("max: 1")
		f.Pass(time.Second)
		f.forge.SetFault(simforge.Limited)
		f.Await(time.Minute, "the rate limit", func() bool { return strings.Contains(f.Pool("web").Message, "rate limit") })
		f.forge.SetFault(simforge.NoFault)
		before := f.forge.Calls()
		f.Pass(simforge.LimitLength / 2)
		assert.Equal(t, before, f.forge.Calls())

		f.forge.Submit(1, time.Second, "web")
		f.awaitJobs(2*time.Minute, simforge.Succeeded, 1)
	})
}
