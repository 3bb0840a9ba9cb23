package state

import (
	"slices"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
)

// This file gathers the facts for safeguard.JudgeStart, before each new attempt.

// reserveStart asks the rule of spending whether a machine may make a new attempt. If it may, that
// attempt is counted for the rest of the transaction.
func (t *provisionerTx) reserveStart(m *machineRow) (safeguard.Allowance, error) {
	start := safeguard.FirstAttempt
	if m.Uncertain() {
		start = safeguard.FurtherAttempt
	}
	spending := safeguard.Spending{Brakes: t.brakes(), MaxInstances: config.Unlimited}
	if t.owner != machine.CloudOwner {
		// A container costs nothing beyond its host.
		return safeguard.JudgeStart(start, spending), nil
	}

	limited := t.Config.MaxInstances != config.Unlimited
	if limited {
		if err := t.loadInstanceCount(); err != nil {
			return safeguard.Allowance{}, err
		}
		spending.Instances = *t.instanceCount
		spending.MaxInstances = t.Config.MaxInstances
	}

	// A machine's first attempt was counted when its pool added the machine.
	if start == safeguard.FurtherAttempt && m.Pool != "" {
		var err error
		spending.Pool, err = t.spendingOfPool(m.Pool)
		if err != nil {
			return safeguard.Allowance{}, err
		}
	}

	allowance := safeguard.JudgeStart(start, spending)
	if allowance.Count == 0 {
		return allowance, nil
	}
	if limited {
		*t.instanceCount++
	}
	if spending.Pool != nil {
		// The attempt that the new one replaces may have made an instance.
		spending.Pool.Unknown++
	}
	return allowance, nil
}

func (t *provisionerTx) loadInstanceCount() error {
	if t.instanceCount != nil {
		return nil
	}
	count, err := t.countInstances()
	if err != nil {
		return err
	}
	t.instanceCount = &count
	return nil
}

// spendingOfPool counts what a pool has, once in each transaction. It returns nil if the pool is gone.
func (t *provisionerTx) spendingOfPool(name string) (*safeguard.PoolSpending, error) {
	if spending, counted := t.poolSpending[name]; counted {
		return spending, nil
	}
	pool, err := t.findPool(name)
	if err != nil || pool == nil {
		return nil, err
	}
	members, err := t.machinesWhere(pool.Count, inPool+` AND owner = $3`, name, machine.CloudOwner)
	if err != nil {
		return nil, err
	}
	abandoned, err := t.abandonedAttemptsByPool()
	if err != nil {
		return nil, err
	}

	pointers := make([]*inventory.Machine, len(members))
	for i := range members {
		pointers[i] = &members[i]
	}
	spending := safeguard.Tally(pool.ReplacementPolicy, pool.Wanted(t.Now()), slices.Values(pointers), t.Config, t.Now())
	spending.AbandonedAttempts = abandoned[name]

	if t.poolSpending == nil {
		t.poolSpending = map[string]*safeguard.PoolSpending{}
	}
	t.poolSpending[name] = spending
	return spending, nil
}
