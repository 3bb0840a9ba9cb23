package provisioner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/property"
)

func listed(id instance.ID, token instance.Token, power instance.Power) instance.Instance {
	return instance.Instance{ID: id, Tags: instance.Tags{instance.TagToken: string(token)}, Power: power}
}

func indexOf(entries ...*entry) *index {
	x := newIndex()
	for _, e := range entries {
		x.machines[e.ID] = e
		if e.Instance.ID != "" {
			x.byInstance[e.Instance.ID] = e
		}
	}
	return &x
}

// newMatcher returns the rules for the first listing, which begins and ends at testNow.
func newMatcher(own ...instance.Instance) matcher {
	return matcher{
		listing:    listing{number: 1, began: testNow},
		list:       cloudList{own: own},
		now:        testNow,
		maxListLag: 10 * time.Minute,
		lostAfter:  15 * time.Minute,
	}
}

// claims describes all that a matching has found, for comparing.
func claims(found matching) []string {
	var all []string
	for _, in := range found.held {
		all = append(all, "held "+string(in.ID))
	}
	for _, e := range found.reused {
		all = append(all, "reused "+string(e.Instance.ID))
	}
	for _, in := range found.adoptable {
		all = append(all, "adoptable "+string(in.ID))
	}
	for range found.unfinished {
		all = append(all, "unfinished")
	}
	for _, in := range found.unclaimed {
		all = append(all, fmt.Sprintf("unclaimed %s/%s", in.Instance, in.Token))
	}
	return all
}

func TestARecordedInstanceIsHeldOnlyIfItHasTheMachinesToken(t *testing.T) {
	own := listed("i-1", "token", instance.On)
	for name, test := range map[string]struct {
		machine *entry
		list    cloudList
		want    []string
	}{
		"listed": {machine: newEntry(having("i-1")), list: cloudList{own: []instance.Instance{own}}, want: []string{"held i-1"}},
		"absent": {machine: newEntry(having("i-1")), list: cloudList{foreign: []instance.ID{"i-2"}}},
		"of a machine that goes": {
			machine: newEntry(having("i-1"), dying),
			list:    cloudList{own: []instance.Instance{own}},
			want:    []string{"held i-1", "unclaimed i-1/token"},
		},
		"with a twin": {
			machine: newEntry(having("i-1")),
			list:    cloudList{own: []instance.Instance{listed("i-2", "token", instance.On), own}},
			want:    []string{"held i-1", "unclaimed i-2/token"},
		},
		"with another token": {
			machine: newEntry(having("i-1")),
			list:    cloudList{own: []instance.Instance{listed("i-1", "other", instance.On)}},
			want:    []string{"reused i-1", "unclaimed i-1/other"},
		},
		"of another owner": {
			machine: newEntry(having("i-1")),
			list:    cloudList{foreign: []instance.ID{"i-1"}},
			want:    []string{"reused i-1"},
		},
		"without a token, as the machine is": {
			machine: newEntry(),
			list:    cloudList{own: []instance.Instance{listed("i-1", "", instance.On)}},
			want:    []string{"unclaimed i-1/"},
		},
	} {
		rules := newMatcher()
		rules.list = test.list
		assert.ElementsMatch(t, test.want, claims(rules.match(indexOf(test.machine))), name)
	}
}

func TestAnInstanceWithAMachinesTokenIsAdoptedOnceItIsOfUse(t *testing.T) {
	adoptable := []string{"adoptable i-2"}
	unfinished := []string{"unfinished"}
	missing := instanceIs(instance.Missing)
	absent := func(sweeps int, since time.Duration) change {
		return func(e *entry) {
			e.Instance.Absences = sweeps
			e.absentSince = ago(since)
		}
	}

	for name, test := range map[string]struct {
		machine *entry
		power   instance.Power
		want    []string
	}{
		"on":                          {machine: newEntry(attempted, inPhase(queued)), want: adoptable},
		"its start is in flight":      {machine: newEntry(attempted, inPhase(starting))},
		"off":                         {machine: newEntry(attempted), power: instance.Off, want: adoptable},
		"off, and a repeat is queued": {machine: newEntry(attempted, inPhase(queued)), power: instance.Off, want: unfinished},
		"off, and another is queued":  {machine: newEntry(attempted, inPhase(queued), spent), power: instance.Off, want: adoptable},
		"half made":                   {machine: newEntry(attempted, spent), power: instance.Unfinished, want: unfinished},
		"half made, and joined":       {machine: newEntry(attempted, joined), power: instance.Unfinished, want: unfinished},
		"half made, joined and spent": {machine: newEntry(attempted, joined, spent), power: instance.Unfinished, want: adoptable},
		"half made, and unwanted":     {machine: newEntry(attempted, dead), power: instance.Unfinished, want: adoptable},

		// The machine has another instance on record, which the list lacks.
		"the other is missing":     {machine: newEntry(having("i-1"), missing), want: adoptable},
		"the other is long absent": {machine: newEntry(having("i-1"), absent(2, 15*time.Minute)), want: adoptable},
		"the list may be lagging":  {machine: newEntry(having("i-1"), absent(2, 15*time.Minute-1))},
		"one sweep lacked it":      {machine: newEntry(having("i-1"), absent(1, time.Hour))},
		"the machine goes":         {machine: newEntry(having("i-1"), missing, dying)},
		"the machine starts anew":  {machine: newEntry(having("i-1"), missing, replaced)},
	} {
		rules := newMatcher(listed("i-2", "token", test.power))
		rules.honoursTokens = true
		assert.Equal(t, test.want, claims(rules.match(indexOf(test.machine))), name)
	}
}

func TestNoInstanceThatAnAliveMachineMayNeedIsUnclaimed(t *testing.T) {
	property.Check(t, 1000, func(random *rand.Rand) {
		var entries []*entry
		var list []instance.Instance
		for n := range int64(4) {
			e := newEntry(named(machine.NewID(n)), inPhase(property.Pick(random, idle, queued, starting)))
			e.Life = property.Pick(random, machine.Alive, machine.Alive, machine.Dead)
			e.Attempt.Token = instance.Token(fmt.Sprint("token-", n))
			id := instance.ID(fmt.Sprint("i-", n))
			if property.Bool(random) {
				e.Instance.ID = id
			}
			entries = append(entries, e)

			token := instance.Token(fmt.Sprint("token-", random.IntN(5)))
			list = append(list, listed(id, token, property.Pick(random, instance.On, instance.Off, instance.Unfinished)))
		}

		found := newMatcher(list...).match(indexOf(entries...))

		for e, in := range found.adoptable {
			require.Equal(t, e.Attempt.Token, in.Tags.Token())
			require.Empty(t, e.Instance.ID)
		}
		for _, unclaimed := range found.unclaimed {
			i := slices.IndexFunc(entries, func(e *entry) bool { return e.Attempt.Token == unclaimed.Token })
			if i >= 0 && entries[i].Life == machine.Alive {
				held := found.held[entries[i]]
				require.NotNil(t, held, "only a twin may have an alive machine's token")
				require.NotEqual(t, held.ID, unclaimed.Instance)
			}
		}
	})
}

func TestAnAttemptIsVoidOnceAListCouldNotHaveMissedItsInstance(t *testing.T) {
	longAgo := calledAgo(10 * time.Minute)
	timedOut := func(e *entry) { e.callTimedOut = true }
	endedDuringTheListing := func(e *entry) { e.lastStaleListing = 1 }
	inZone := func(zone string) change { return func(e *entry) { e.Attempt.Zone = zone } }
	northIsSilent := &environs.Unlisted{Zones: []string{"north"}}

	for name, test := range map[string]struct {
		machine    *entry
		consistent bool
		unfinished bool
		unlisted   *environs.Unlisted
		void       bool
	}{
		"after provision-timeout":  {machine: newEntry(attempted, longAgo, inherited, timedOut), void: true},
		"before it":                {machine: newEntry(attempted, calledAgo(10*time.Minute-1))},
		"no attempt":               {machine: newEntry(longAgo)},
		"it has its instance":      {machine: newEntry(having("i-1"), longAgo)},
		"its start is in flight":   {machine: newEntry(attempted, longAgo, inPhase(starting))},
		"its agent has joined":     {machine: newEntry(attempted, longAgo, joined)},
		"a half-made instance":     {machine: newEntry(attempted, longAgo), unfinished: true},
		"its zone did not answer":  {machine: newEntry(attempted, longAgo, inZone("north")), unlisted: northIsSilent},
		"its zone is not known":    {machine: newEntry(attempted, longAgo), unlisted: northIsSilent},
		"another did not answer":   {machine: newEntry(attempted, longAgo, inZone("south")), unlisted: northIsSilent, void: true},
		"a consistent list":        {machine: newEntry(attempted), consistent: true, void: true},
		"one that began too early": {machine: newEntry(attempted, endedDuringTheListing), consistent: true},
		"an earlier task's call":   {machine: newEntry(attempted, inherited), consistent: true},
		"a call that timed out":    {machine: newEntry(attempted, timedOut), consistent: true},
	} {
		rules := newMatcher()
		rules.consistent = test.consistent
		rules.list.unlisted = test.unlisted
		found := matching{unfinished: map[*entry]bool{test.machine: test.unfinished}}
		assert.Equal(t, test.void, rules.attemptIsVoid(test.machine, found), name)
	}
}

func TestAbsencesAreCountedOnlyUntilTheInstanceCanBeCalledMissing(t *testing.T) {
	for absences, worthStoring := range map[int]bool{0: true, 1: true, 2: false} {
		e := newEntry(having("i-1"))
		e.Instance.Absences = absences

		got, differs := observe(&e.machineRecord, nil)
		assert.Equal(t, provision.Observe{Machine: "0", Instance: instance.Instance{ID: "i-1"}, Absences: absences + 1}, got)
		assert.Equal(t, worthStoring, differs)
	}
}

func TestASweepStoresOnlyWhatDiffersFromTheRecord(t *testing.T) {
	off := instanceIs(instance.PoweredOff)
	hasMessage := func(e *entry) { e.Instance.Message = "earlier" }

	for name, test := range map[string]struct {
		changes []change
		seen    instance.Instance
		differs bool
		note    string
	}{
		"the same":              {seen: instance.Instance{Zone: "a", Addresses: []string{"10.0.0.1"}}},
		"less is said":          {},
		"for the first time":    {changes: []change{func(e *entry) { e.Instance.Listed = false }}, differs: true},
		"back after an absence": {changes: []change{func(e *entry) { e.Instance.Absences = 1 }}, differs: true},
		"another zone":          {seen: instance.Instance{Zone: "b"}, differs: true},
		"another address":       {seen: instance.Instance{Addresses: []string{"10.0.0.2"}}, differs: true},
		"gone off":              {seen: instance.Instance{Power: instance.Off}, differs: true},
		"still off":             {changes: []change{off}, seen: instance.Instance{Power: instance.Off, Note: "a note"}},
		"on again":              {changes: []change{off}, differs: true},
		"a first note":          {seen: instance.Instance{Note: "a\nnote"}, differs: true, note: "a note"},
		"a second note":         {changes: []change{hasMessage}, seen: instance.Instance{Note: "a note"}},
		"on again with a note": {
			changes: []change{off, hasMessage},
			seen:    instance.Instance{Note: "a note"},
			differs: true,
			note:    "a note",
		},
	} {
		e := newEntry(having("i-1"))
		e.Instance.Listed = true
		e.Instance.Zone = "a"
		e.Instance.Addresses = []string{"10.0.0.1"}
		for _, change := range test.changes {
			change(e)
		}

		got, differs := observe(&e.machineRecord, &test.seen)
		assert.Equal(t, test.differs, differs, name)
		assert.Equal(t, test.note, got.Instance.Note, name)
	}
}
