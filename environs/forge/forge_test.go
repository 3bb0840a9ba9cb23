package forge_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/testing/simforge"
)

// onForge runs a test on a stand-in, in virtual time.
func onForge(t *testing.T, forgeType ci.Type, test func(*testing.T, *simforge.Forge)) {
	t.Run(string(forgeType), func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, simforge.New(forgeType)) })
	})
}

func onEachForge(t *testing.T, test func(*testing.T, *simforge.Forge)) {
	for _, forgeType := range []ci.Type{ci.Gitea, ci.GitHub, ci.GitLab} {
		onForge(t, forgeType, test)
	}
}

func sourceAt(server *simforge.Forge) ci.Source {
	return ci.Source{
		Forge:    ci.Forge{Type: server.Type, URL: simforge.URL, Credential: "forge", Labels: ci.Labels{"web"}},
		Secrets:  model.Secrets{"FORGE_TOKEN": simforge.Token + "\n"},
		Watched:  true,
		Capacity: 1000,
	}
}

func open(server *simforge.Forge, source ci.Source) (forge.Client, error) {
	opener := forge.Opener{Transport: server}
	return opener.Open(source, func(context.Context, string) error { return nil })
}

func verify(t *testing.T, server *simforge.Forge, source ci.Source) error {
	client, err := open(server, source)
	if err != nil {
		return err
	}
	return client.Verify(t.Context())
}

// watch returns a client that has read the queue once.
func watch(t *testing.T, server *simforge.Forge, source ci.Source) forge.Client {
	client, err := open(server, source)
	require.NoError(t, err)
	_, err = client.Queue(t.Context())
	require.NoError(t, err)
	return client
}

func TestAVerificationLeavesNothingAtTheForge(t *testing.T) {
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		require.NoError(t, verify(t, server, sourceAt(server)))
		assert.Empty(t, server.Runners())
		assert.Empty(t, server.ScaleSets())
	})
}

func TestAWrongTokenIsNamedAndNotShown(t *testing.T) {
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		source := sourceAt(server)
		source.Secrets = model.Secrets{"FORGE_TOKEN": "a-mistyped-token"}
		err := verify(t, server, source)
		require.ErrorContains(t, err, `the token in credential "forge" is wrong`)
		assert.NotContains(t, err.Error(), "a-mistyped-token")
		assert.False(t, forge.IsAway(err))

		source.Secrets = model.Secrets{"TOKEN": simforge.Token}
		assert.ErrorContains(t, verify(t, server, source), "FORGE_TOKEN")
	})
}

func TestAWrongURLIsNamed(t *testing.T) {
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		source := sourceAt(server)
		source.Forge.URL += "lication"
		assert.ErrorContains(t, verify(t, server, source), "there is no such")
	})
}

func TestAMissingRightIsNamed(t *testing.T) {
	onForge(t, ci.GitLab, func(t *testing.T, server *simforge.Forge) {
		source := sourceAt(server)
		source.Secrets = model.Secrets{"FORGE_TOKEN": simforge.ReadOnlyToken}
		assert.ErrorContains(t, verify(t, server, source), "it lacks create_runner")
	})
}

func TestAForgeThatIsAwayIsNotTakenForAWrongOne(t *testing.T) {
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		for _, fault := range []simforge.Fault{simforge.Away, simforge.Limited, simforge.LoseAnswer} {
			server.SetFault(fault)
			err := verify(t, server, sourceAt(server))
			assert.True(t, forge.IsAway(err), err)
		}
	})
}

func TestListsOfManyPagesAreReadWhole(t *testing.T) {
	const count = 230
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		client := watch(t, server, sourceAt(server))
		server.Submit(count, time.Second, "web")
		for i := range count {
			_, err := client.Register(t.Context(), ci.RunnerName(fmt.Sprint("web-", i)), sourceAt(server).Forge)
			require.NoError(t, err)
		}

		// GitHub counts a job only once the client has acquired it, which takes a message of its own.
		var queue ci.Queue
		for try := 0; try < 2*count && len(queue.Waiting) < count; try++ {
			var err error
			queue, err = client.Queue(t.Context())
			require.NoError(t, err)
		}
		assert.Len(t, queue.Waiting, count)

		runners, err := client.Runners(t.Context())
		require.NoError(t, err)
		assert.Len(t, runners, count)
	})
}

func TestAJobsWaitCountsTheTimeBeforeItsClientBegan(t *testing.T) {
	onForge(t, ci.Gitea, func(t *testing.T, server *simforge.Forge) {
		server.Submit(1, time.Hour, "web")
		time.Sleep(time.Minute)
		client := watch(t, server, sourceAt(server))
		runner, err := client.Register(t.Context(), "web-0", sourceAt(server).Forge)
		require.NoError(t, err)
		_, err = server.Take(runner.ID)
		require.NoError(t, err)

		queue, err := client.Queue(t.Context())
		require.NoError(t, err)
		assert.InDelta(t, time.Minute, queue.Running[0].Waited, float64(2*time.Second))
	})
}

func TestOnlyARunnerWithoutAJobIsRetired(t *testing.T) {
	onEachForge(t, func(t *testing.T, server *simforge.Forge) {
		client := watch(t, server, sourceAt(server))
		server.Submit(2, time.Hour, "web")
		_, err := client.Queue(t.Context())
		require.NoError(t, err)
		busy, err := client.Register(t.Context(), "busy", sourceAt(server).Forge)
		require.NoError(t, err)
		idle, err := client.Register(t.Context(), "idle", sourceAt(server).Forge)
		require.NoError(t, err)
		_, err = server.Take(busy.ID)
		require.NoError(t, err)

		for id, wantsJob := range map[ci.RunnerID]bool{busy.ID: true, idle.ID: false} {
			hasJob, err := client.Retire(t.Context(), id)
			require.NoError(t, err)
			assert.Equal(t, wantsJob, hasJob)
		}

		job, _ := server.Take(idle.ID) // Only GitLab still knows the runner.
		assert.Nil(t, job)
		assert.Len(t, server.Jobs(simforge.Running), 1)
		assert.NoError(t, client.Remove(t.Context(), idle.ID))
	})
}

func TestAnAppOutlastsAllItsTokens(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})

	onForge(t, ci.GitHub, func(t *testing.T, server *simforge.Forge) {
		server.SetAppKey(&key.PublicKey)
		source := sourceAt(server)
		source.Secrets = model.Secrets{
			"GITHUB_APP_ID":          simforge.AppID,
			"GITHUB_INSTALLATION_ID": simforge.InstallationID,
			"GITHUB_PRIVATE_KEY":     string(keyFile),
		}
		client := watch(t, server, source)
		for began := time.Now(); time.Since(began) < 3*time.Hour; {
			_, err := client.Queue(t.Context())
			require.NoError(t, err)
		}
		_, err := client.Register(t.Context(), "late", source.Forge)
		require.NoError(t, err)

		source.Secrets["GITHUB_APP_ID"] = "another"
		assert.ErrorContains(t, verify(t, server, source), "GITHUB_APP_ID or GITHUB_PRIVATE_KEY is wrong")
	})
}

func TestTheScaleSetOfAnotherProgramIsLeftAlone(t *testing.T) {
	onForge(t, ci.GitHub, func(t *testing.T, server *simforge.Forge) {
		theirs := watch(t, server, sourceAt(server))
		ours, err := open(server, sourceAt(server))
		require.NoError(t, err)

		_, err = ours.Queue(t.Context())
		require.Error(t, err)
		_, err = ours.Register(t.Context(), "web-0", sourceAt(server).Forge)
		require.ErrorContains(t, err, "does not listen")

		require.NoError(t, theirs.Close(t.Context()))
		require.NoError(t, ours.Release(t.Context()))
		assert.Equal(t, []string{"web"}, server.ScaleSets())

		require.NoError(t, theirs.Release(t.Context()))
		assert.Empty(t, server.ScaleSets())
	})
}
