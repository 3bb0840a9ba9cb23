package state

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// This file gathers the facts for the one rule of destroying, and carries out its verdicts.
// A machine becomes dead only here, or by the word of its own agent.

func (t *modelTx) brakes() safeguard.Brakes {
	return safeguard.Brakes{Paused: t.Paused, Restored: t.Restored}
}

// checkResumed refuses what would change the cloud of a model that was restored.
func (t *modelTx) checkResumed() error {
	if t.Restored {
		return refuse(ErrConflict, "%s", inventory.RestoredRefusal(t.Name))
	}
	return nil
}

// knowledgeOf says what the record tells about a machine's work. Silent is set if its agent
// has been away for agent-stop-timeout.
func knowledgeOf(r *record, silent bool) safeguard.WorkState {
	switch {
	case !r.Agent.Joined || r.Life == machine.Dead || r.Removal.Replace:
		return safeguard.NoWork
	case r.Off():
		return safeguard.PoweredOff
	case r.Instance.Status == instance.Missing:
		return safeguard.Unlisted
	case silent:
		return safeguard.AgentSilent
	}
	return safeguard.AgentExpected
}

// reviewRemoval ends a machine that is dying or written off, if it may go without word from
// its agent. Otherwise it saves the machine, with the time of the next review.
func (t *modelTx) reviewRemoval(r *record, silent bool) error {
	removal := safeguard.Removal{
		Brakes: t.brakes(),
		Asked:  !r.Removal.Unasked,
		Forced: r.Removal.Force,
		Work:   knowledgeOf(r, silent),
	}
	if removal.Work == safeguard.AgentExpected && !removal.Forced {
		return t.save(r)
	}
	removal.Waited = r.Removal.Waited(t.st.awake(), t.now)
	if removal.Work.Silence() && !removal.Forced {
		if err := t.weighSilence(r, &removal); err != nil {
			return err
		}
	}

	verdict := safeguard.JudgeRemoval(removal)
	if verdict.Action == safeguard.Wait {
		t.postpone(r, removal.Waited, verdict)
		return t.save(r)
	}
	if removal.Peers != nil {
		if err := t.countSilentEnd(r.Pool); err != nil {
			return err
		}
	}
	return t.saveDead(r)
}

// postpone notes why a removal waits, and when it is judged again. The reviews add up the time
// in which the controller has run, so that a restart loses no more than one round of it.
func (t *modelTx) postpone(r *record, waited time.Duration, verdict safeguard.Verdict) {
	wait := t.roundLength()
	if verdict.Left > 0 {
		wait = min(wait, verdict.Left)
	}
	if t.Restored {
		waited = 0 // its agent may be talking to the original controller
	}
	r.Removal.Review = &inventory.Review{
		Waited: waited,
		At:     t.now,
		Next:   t.now.Add(wait).Add(time.Millisecond), // the stored time is rounded down
		Reason: verdict.Reason,
	}
}

// roundLength is the time between two reviews of a removal, and that in which a pool ends
// only a few silent machines.
func (t *modelTx) roundLength() time.Duration {
	return max(t.Config.AgentStopTimeout, time.Second)
}

// weighSilence adds what was last heard of a machine, of its host or containers, and of its pool.
func (t *modelTx) weighSilence(r *record, removal *safeguard.Removal) error {
	group, err := t.containers(r.ID)
	if err != nil {
		return err
	}
	group = append(group, r)

	goesWithHost := false
	if r.ID.Host() != "" {
		host, err := t.record(r.ID.Host())
		if err != nil {
			return err
		}
		goesWithHost = host != nil && host.Life != machine.Alive
		if goesWithHost {
			group = append(group, host)
		}
	}
	for _, member := range group {
		// What was ended by silence has had its time.
		if !member.Busy || member.Life == machine.Dead {
			continue
		}
		terms, err := t.terms(member)
		if err != nil {
			return err
		}
		removal.Busy = true
		removal.BusyTimeout = max(removal.BusyTimeout, terms.BusyTimeout)
	}

	if removal.Asked || goesWithHost {
		return nil
	}
	removal.Peers, err = t.peersOf(r)
	return err
}

// terms returns those of a machine's work. One that no pool made has the defaults.
func (t *modelTx) terms(r *record) (work.RunPolicy, error) {
	if r.Pool == "" {
		return work.TermOptions.Defaults(), nil
	}
	row, err := t.recipeRow(r.Pool, r.Place.Definition)
	if err != nil {
		return work.RunPolicy{}, err
	}
	return work.TermOptions.Decode(row.terms)
}

// A silentRound is the time in which a pool may end only a few silent machines.
type silentRound struct {
	began time.Time
	ended int
}

// A level is a pool's own machines, or else their containers.
type level struct {
	pool       string
	containers bool
}

// peersOf returns nil if the machine's pool is gone.
func (t *modelTx) peersOf(r *record) (*safeguard.Peers, error) {
	found, err := t.pools(`name = $2`, r.Pool)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	pool := found[0]
	own := level{pool: pool.Name, containers: r.ID.Host() != ""}
	silent, err := t.countSilent(own)
	if err != nil {
		return nil, err
	}
	wanted := pool.Wanted(t.now)
	if own.containers {
		wanted *= pool.PerHost()
	}
	round, err := t.currentRound(pool.Name)
	if err != nil {
		return nil, err
	}
	return &safeguard.Peers{
		Silent:    silent,
		Limit:     pool.MostDown(max(wanted, silent)),
		HealAfter: pool.HealAfter,
		Ended:     round.ended,
		RoundLeft: round.began.Add(t.roundLength()).Sub(t.now),
	}, nil
}

// countSilent counts those of a level whose agents are down. It asks once in each transaction.
func (t *modelTx) countSilent(of level) (int, error) {
	if count, counted := t.silent[of]; counted {
		return count, nil
	}
	owner := `owner = $5`
	if of.containers {
		owner = `owner <> $5`
	}
	count, err := one[int](t.tx, `SELECT COUNT(*) FROM machines WHERE model = $1 AND `+byPool+`
		AND agent_status = $3 AND life <> $4 AND `+owner,
		t.UUID, of.pool, machine.AgentDown, machine.Dead, machine.CloudOwner)
	if err != nil {
		return 0, err
	}
	if t.silent == nil {
		t.silent = map[level]int{}
	}
	t.silent[of] = count
	return count, nil
}

func (t *modelTx) currentRound(pool string) (silentRound, error) {
	round, err := first(t.tx, func(r *silentRound) []any { return []any{store.Time(&r.began), &r.ended} },
		`SELECT silence_began, silence_ended FROM pools WHERE model = $1 AND name = $2`, t.UUID, pool)
	if err != nil {
		return silentRound{}, err
	}
	if round == nil || t.now.Sub(round.began) >= t.roundLength() {
		return silentRound{began: t.now}, nil
	}
	return *round, nil
}

func (t *modelTx) countSilentEnd(pool string) error {
	round, err := t.currentRound(pool)
	if err != nil {
		return err
	}
	return t.exec(`UPDATE pools SET silence_began = $3, silence_ended = $4 WHERE model = $1 AND name = $2`,
		t.UUID, pool, store.Time(&round.began), round.ended+1)
}

// keptContainers are those in a host's instance that are kept, or will be once their records have gone.
type keptContainers struct {
	// wanted leaves out those that are only kept because they could not be destroyed.
	all, wanted []instance.ID
}

func (t *modelTx) keptInside(host *record) (keptContainers, error) {
	var kept keptContainers
	if host.ID.Host() != "" || t.childless[host.ID] {
		return kept, nil
	}
	entries, err := t.entries(ownedByHost+` AND kind = $3`, host.ID, harvest.Kept)
	if err != nil {
		return kept, err
	}
	for _, e := range entries {
		kept.all = append(kept.all, e.Instance)
		if !e.unwanted && !e.Requested {
			kept.wanted = append(kept.wanted, e.Instance)
		}
	}
	containers, err := t.containers(host.ID)
	if err != nil {
		return kept, err
	}
	for _, container := range containers {
		if container.Removal.Keep && container.Instance.ID != "" {
			kept.all = append(kept.all, container.Instance.ID)
			kept.wanted = append(kept.wanted, container.Instance.ID)
		}
	}
	return kept, nil
}

// notGivenUp returns the wanted containers that no user has given up with their host.
func (k keptContainers) notGivenUp(host *record) []instance.ID {
	return slices.DeleteFunc(slices.Clone(k.wanted), func(id instance.ID) bool { return slices.Contains(host.Removal.Ends, id) })
}
