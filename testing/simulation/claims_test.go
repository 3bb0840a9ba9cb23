package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/property"
	"github.com/croftworks/croft/testing/simcloud"
)

// seedsPerClaimSeed is how many of the seeds go to each one of a pool that has claims.
const seedsPerClaimSeed = 10

// Members claim, stop, rebuild and give up machines at random, while the pool is rolled and redefined, and while
// the controller and the cloud fail.
func TestClaimsKeepTheirMachinesAndVolumesAndLeaveNothing(t *testing.T) {
	first, last := *firstSeed, max(*lastSeed/seedsPerClaimSeed, 3)
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			cloud := simcloud.Config{Latency: time.Second, HonoursTokens: true, Boots: true}
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
				w := &claimWorld{Harness: h, t: t, random: rand.New(rand.NewPCG(seed, 2))}
				w.users = []*claimant{{name: "s1"}, {name: "s2"}, {name: "s3"}}
				w.holderOf = map[machine.ID]string{}
				w.userOf = map[instance.VolumeID]string{}
				w.run()
			})
		})
	}
}

// A claimant is a member with at most one claim, and what that member may expect.
type claimant struct {
	name string

	// machine is the one that the member was last seen to hold, and ends is when that claim ends.
	machine machine.ID
	ends    time.Time

	// home is the member's volume, from when it is first seen until the member removes its machine.
	home instance.VolumeID

	// hasStopped is set from a stop until the member next acts on the machine, or its halt is given up.
	hasStopped bool
}

// A claimWorld is the run of one seed.
type claimWorld struct {
	*cluster.Harness
	t      *testing.T
	random *rand.Rand
	users  []*claimant

	// holderOf and userOf have the member whom each machine, and each volume, was first seen with.
	holderOf map[machine.ID]string
	userOf   map[instance.VolumeID]string
}

func (w *claimWorld) run() {
	w.declare()
	w.AwaitReady(time.Minute, 1)
	ofUsers := []func(*claimant){w.claim, w.claim, w.claim, w.rebuild, w.rebuild, w.stop, w.start, w.extend, w.giveUp}
	ofWorld := []func(){w.declare, w.roll, w.restart, w.setFaults}
	for range 2 * actionsPerSeed {
		if w.random.IntN(4) == 0 {
			ofWorld[w.random.IntN(len(ofWorld))]()
		} else {
			ofUsers[w.random.IntN(len(ofUsers))](w.users[w.random.IntN(len(w.users))])
		}
		w.Pass(0)
		w.check()

		pauses := []time.Duration{100 * time.Millisecond, 5 * time.Second, 90 * time.Second}
		w.Pass(time.Duration(w.random.Int64N(int64(pauses[w.random.IntN(len(pauses))]))))
		w.check()
	}
	require.NotEmpty(w.t, w.holderOf, "some claim has had a machine")

	w.Cloud.SetFault(nil)
	_, err := w.Model().RemovePool(w.t.Context(), poolName, nil)
	w.Must(err)
	w.Await(3*time.Hour, "the end of every instance and volume", func() bool {
		return len(w.Cloud.Instances())+len(w.Cloud.Volumes()) == 0
	})
}

// String describes the world, which a check then does only if it fails.
func (w *claimWorld) String() string { return w.Describe() }

func (w *claimWorld) check() {
	mountedBy := map[instance.VolumeID]instance.ID{}
	for _, in := range w.Cloud.Instances() {
		for _, volume := range in.Params.Volumes {
			require.Empty(w.t, mountedBy[volume.ID], "no two instances have one volume\n%s", w)
			mountedBy[volume.ID] = in.ID
		}
	}

	held := map[string]inventory.Machine{}
	for _, m := range w.Machines() {
		if first, isKnown := w.holderOf[m.ID]; isKnown {
			require.Equal(w.t, first, m.Holder.By, "machine %s is not given again", m.ID)
		}
		if m.IsClaimed() {
			require.NotContains(w.t, held, m.Holder.By, "nobody is over the quota\n%s", w)
			held[m.Holder.By] = m
			w.holderOf[m.ID] = m.Holder.By
		}
	}
	for _, user := range w.users {
		w.checkMachineOf(user, held[user.name])
		w.checkHomeOf(user, held[user.name])
	}
}

func (w *claimWorld) checkMachineOf(user *claimant, m inventory.Machine) {
	if time.Now().Before(user.ends) {
		require.Equal(w.t, user.machine, m.ID, "%s keeps its machine until its claim ends\n%s", user.name, w)
	}
	if m.ID != user.machine || !m.IsStopped() && m.Instance.Message != "" {
		user.hasStopped = false
	}
	user.machine = m.ID
	user.ends = m.Holder.Ends

	if user.hasStopped {
		require.True(w.t, m.Power.KeepOff, "machine %s stays stopped\n%s", m.ID, w)
	}
	if in, exists := w.Cloud.Instance(m.Instance.ID); exists && m.Power.State() == inventory.PowerOff {
		require.Equal(w.t, instance.Off, in.Power, "machine %s is as off as it says\n%s", m.ID, w)
	}
}

func (w *claimWorld) checkHomeOf(user *claimant, m inventory.Machine) {
	if in, exists := w.Cloud.Instance(m.Instance.ID); exists {
		mounted := in.Params.Volumes[0].ID
		if user.home == "" {
			require.Empty(w.t, w.userOf[mounted], "a new home has had no user")
			user.home = mounted
			w.userOf[mounted] = user.name
		}
		require.Equal(w.t, user.home, mounted, "%s has its own home\n%s", user.name, w)
	}
	if user.home != "" {
		require.True(w.t, slices.Contains(w.Cloud.Volumes(), user.home), "the home of %s is kept\n%s", user.name, w)
	}
}

func (w *claimWorld) as(user *claimant) context.Context {
	return state.WithActor(w.t.Context(), &state.Actor{Token: access.Token{Name: user.name, Role: access.Member}})
}

// isDone reports whether a call has succeeded. It may only have been refused for the state that things are in.
func (w *claimWorld) isDone(err error) bool {
	if !errors.Is(err, state.ErrConflict) && !errors.Is(err, errors.AlreadyExists) {
		w.Must(err)
	}
	return err == nil
}

func (w *claimWorld) claim(user *claimant) {
	wanted := state.NewClaim{
		Pool:      poolName,
		Name:      "box",
		Length:    time.Duration(1+w.random.IntN(300)) * time.Second,
		Connected: func(machine.ID) bool { return true },
	}
	_, err := w.Model().Claim(w.as(user), "", wanted)
	w.isDone(err)
}

func (w *claimWorld) rebuild(user *claimant) {
	if user.machine == "" {
		return
	}
	rebuilt, err := w.Model().Rebuild(w.as(user), user.machine, state.RebuildOptions{})
	if w.isDone(err) {
		user.machine = rebuilt.Machine
		user.hasStopped = false
	}
}

func (w *claimWorld) stop(user *claimant) {
	if user.machine != "" && w.isDone(w.Model().SetPower(w.as(user), []machine.ID{user.machine}, state.Stop, false)) {
		user.hasStopped = true
	}
}

func (w *claimWorld) start(user *claimant) {
	actions := []state.PowerAction{state.Start, state.Restart}
	action := actions[w.random.IntN(len(actions))]
	if user.machine != "" && w.isDone(w.Model().SetPower(w.as(user), []machine.ID{user.machine}, action, false)) {
		user.hasStopped = false
	}
}

func (w *claimWorld) extend(user *claimant) {
	if user.machine != "" {
		w.isDone(w.Model().ExtendClaim(w.as(user), user.machine, 2*time.Minute))
	}
}

func (w *claimWorld) giveUp(user *claimant) {
	if user.machine == "" {
		return
	}
	_, err := w.Model().RemoveMachines(w.as(user), []machine.ID{user.machine}, state.RemoveOptions{})
	w.Must(err)
	*user = claimant{name: user.name}
}

func (w *claimWorld) declare() {
	const template = "pools: {%s: {scale: {max: %d, spare: 1, idle-timeout: 10s}, claims: {max-time: 1h, idle-stop: %s}, " +
		"env: {V: v%d}, run: serve, heal-after: 1m, volumes: {/home: {scope: claim}}}}"
	idleStops := []string{"never", "1m"}
	w.Apply(fmt.Sprintf(template, poolName, 2+w.random.IntN(4), idleStops[w.random.IntN(len(idleStops))], w.random.IntN(2)))
}

func (w *claimWorld) roll() {
	w.Must(w.Model().RollPool(w.t.Context(), poolName, nil))
}

func (w *claimWorld) restart() {
	w.Restart(time.Duration(w.random.IntN(60)) * time.Second)
}

// setFaults has the cloud refuse every call of one kind, or none.
func (w *claimWorld) setFaults() {
	if property.Bool(w.random) {
		w.Cloud.SetFault(nil)
		return
	}
	verbs := []simcloud.Verb{simcloud.Destroy, simcloud.Halt, simcloud.Boot, simcloud.DestroyVolume}
	refusal := func(simcloud.Call) error { return errors.New("the cloud is away") }
	w.Cloud.SetFault(simcloud.Refuse(verbs[w.random.IntN(len(verbs))], refusal))
}
