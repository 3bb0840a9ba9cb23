package state

import (
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/state/internal/store"
)

// When many of a pool's agents fall silent at once, the fault is more likely in the network than in
// the machines. So a pool ends only a few silent machines in each round. This file counts them for
// safeguard.JudgeRemoval.

// A silenceRound is one such round of a pool.
type silenceRound struct {
	began time.Time

	// ended is how many silent machines the pool has ended in the round.
	ended int
}

// reviewInterval returns the time between two reviews of a removal, which is also the length of a round.
func (t *modelTx) reviewInterval() time.Duration {
	return max(t.Config.AgentStopTimeout, time.Second)
}

// silentSiblingsOf describes the other machines on a silent machine's level of its pool. It returns nil
// if that pool is gone.
func (t *modelTx) silentSiblingsOf(m *machineRow) (*safeguard.Siblings, error) {
	pool, err := t.findPool(m.Pool)
	if err != nil || pool == nil {
		return nil, err
	}
	silent, err := t.countSilent(poolLevel{pool: pool.Name, containers: m.isContainer()})
	if err != nil {
		return nil, err
	}
	round, err := t.currentSilenceRound(pool.Name)
	if err != nil {
		return nil, err
	}

	wanted := pool.Wanted(t.Now())
	if m.isContainer() {
		wanted *= pool.PerHost()
	}
	roundEnds := round.began.Add(t.reviewInterval())
	return &safeguard.Siblings{
		Silent:    silent,
		Limit:     pool.MostDown(max(wanted, silent)),
		HealAfter: pool.HealAfter,
		Ended:     round.ended,
		RoundLeft: roundEnds.Sub(t.Now()),
	}, nil
}

// countSilent counts the machines of a level whose agents are down. It asks once in each transaction.
func (t *modelTx) countSilent(level poolLevel) (int, error) {
	if count, counted := t.silentCounts[level]; counted {
		return count, nil
	}
	onLevel := `owner = $5`
	if level.containers {
		onLevel = `owner <> $5`
	}
	count, err := store.Value[int](t,
		`SELECT COUNT(*) FROM machines WHERE model = $1 AND `+inPool+` AND agent_status = $3 AND life <> $4 AND `+onLevel,
		t.UUID, level.pool, machine.AgentDown, machine.Dead, machine.CloudOwner)
	if err != nil {
		return 0, err
	}

	if t.silentCounts == nil {
		t.silentCounts = map[poolLevel]int{}
	}
	t.silentCounts[level] = count
	return count, nil
}

// currentSilenceRound returns the pool's stored round, or a new one if that is over.
func (t *modelTx) currentSilenceRound(pool string) (silenceRound, error) {
	targets := func(round *silenceRound) []any { return []any{store.Time(&round.began), &round.ended} }
	stored, err := store.FirstRow(t, targets,
		`SELECT silence_began, silence_ended FROM pools WHERE model = $1 AND name = $2`, t.UUID, pool)
	if err != nil {
		return silenceRound{}, err
	}
	if stored == nil || t.Now().Sub(stored.began) >= t.reviewInterval() {
		return silenceRound{began: t.Now()}, nil
	}
	return *stored, nil
}

// countSilentEnd notes that a pool has ended one more silent machine in this round.
func (t *modelTx) countSilentEnd(pool string) error {
	round, err := t.currentSilenceRound(pool)
	if err != nil {
		return err
	}
	return t.Exec(`UPDATE pools SET silence_began = $3, silence_ended = $4 WHERE model = $1 AND name = $2`,
		t.UUID, pool, store.NewTimestamp(round.began), round.ended+1)
}
