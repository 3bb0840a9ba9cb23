package sweeps

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/server/internal/servertest"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

func newWaiter(t *testing.T) (Waiter, *servertest.Database) {
	database := servertest.NewDatabase(t, "sim")
	return NewWaiter(database.Model, presence.NewTracker(database.State.Clock())), database
}

// answerSweep answers the latest request for a sweep of the cloud, once the waiter waits.
func answerSweep(t *testing.T, database *servertest.Database, failure string) {
	synctest.Wait()
	settings, err := database.Model.Provisioner(machine.CloudOwner).Settings(t.Context())
	require.NoError(t, err)
	database.Commit(provision.Sweep{ID: instance.NewToken(), Request: settings.SweepRequest, Error: failure})
}

func TestASweepWaitsForItsAnswerAndPassesAFailureOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waiter, database := newWaiter(t)
		for failure, want := range map[string]Unswept{"": {}, "no route": {machine.CloudOwner: "no route"}} {
			began := time.Now()
			go answerSweep(t, database, failure)
			unswept, err := waiter.Sweep(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, unswept)
			assert.Less(t, time.Since(began), timeout)
		}
	})
}

func TestASweepGivesUpOnASilentProvisionerAndDoesNotAskAnAbsentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waiter, database := newWaiter(t)
		database.AddMachine(machine.Placement{Type: "oci"}) // The agent of this host never joins.
		joined := database.AddMachine(machine.Placement{Type: "oci"}).Host()
		joinSecret := database.BeginStart(joined).Agent.JoinSecret
		require.NoError(t, database.Model.Join(t.Context(), joined, joinSecret, "an-agents-credential-of-some-length"))

		began := time.Now()
		unswept, err := waiter.Sweep(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 2*time.Minute, time.Since(began).Round(time.Second))
		assert.Equal(t, Unswept{
			machine.CloudOwner: "its sweep has not ended",
			"1/oci":            "the agent of machine 1 is not connected",
		}, unswept)
	})
}

func TestADestroyWaitsForTheProvisionerAndSaysIfThatIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waiter, database := newWaiter(t)
		strays := []provision.ListedInstance{{Instance: "stray"}}
		database.Commit(provision.Sweep{ID: instance.NewToken(), Unclaimed: strays})

		err := waiter.DestroyInstances(t.Context(), []instance.ID{"stray"})
		require.EqualError(t, err, "instance stray is not destroyed yet, "+
			"because the provisioner of cloud has not answered; the order stands")

		go func() {
			synctest.Wait()
			database.Commit(provision.Destroyed{Instance: "stray"})
		}()
		require.NoError(t, waiter.DestroyInstances(t.Context(), []instance.ID{"stray"}))
	})
}

func TestAnInstanceRemainsWhileItsDestroyIsPendingOrHasFailed(t *testing.T) {
	pending := state.LooseInstance{Entry: harvest.Entry{Instance: "a", Requested: true}}
	failed := state.LooseInstance{Entry: harvest.Entry{Instance: "b", Message: "it is locked"}}
	listedAgain := state.LooseInstance{Entry: harvest.Entry{Instance: "c"}}
	notNamed := state.LooseInstance{Entry: harvest.Entry{Instance: "d", Requested: true}}

	remaining := notDestroyed([]state.LooseInstance{pending, failed, listedAgain, notNamed}, []instance.ID{"a", "b", "c"})
	assert.Equal(t, []state.LooseInstance{pending, failed}, remaining)
}
