package state

import (
	"time"

	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/state/internal/store"
)

// A machine's time counts while it has an instance. Its row has a meter for that, and the table "machine_time"
// gets the reading when the instance has gone. Containers do not count, since their host is what is paid
// for. Each job of a pool's container makes its host busy for the container's share of the time.

type meter struct {
	// addedBy names the token with which a user added the machine. It is empty for a pool's.
	addedBy string

	// paidSince is when the machine got its instance. It is zero on a machine of release 0.1.0.
	paidSince time.Time

	// busy is how long the instance has had jobs that have ended. busySince is zero unless it has one now.
	busy      time.Duration
	busySince time.Time
}

// presentJob returns how long the machine has had its job, or 0 if it has none.
func (m meter) presentJob(now time.Time) time.Duration {
	if m.busySince.IsZero() {
		return 0
	}
	return now.Sub(m.busySince)
}

// runMeter takes in what a transaction has changed about a machine's instance and its job.
func (t *modelTx) runMeter(m *machineRow) error {
	if m.Instance.ID != m.before.instance.ID {
		if err := t.closeMeter(m); err != nil {
			return err
		}
		m.meter = meter{addedBy: m.meter.addedBy, paidSince: t.Now()}
	}
	switch hasJob := m.HasJob(); {
	case hasJob && m.meter.busySince.IsZero():
		m.meter.busySince = t.Now()
	case !hasJob:
		m.meter.busy += m.meter.presentJob(t.Now())
		m.meter.busySince = time.Time{}
	}
	return nil
}

// spanOf returns the time that a machine's stored instance has run until now, without its price.
func (t *modelTx) spanOf(m *machineRow) usage.Span {
	began := m.meter.paidSince
	if began.IsZero() {
		began = m.Created
	}
	return usage.Span{
		Pool:     m.Pool,
		User:     m.meter.addedBy,
		Began:    began,
		Ended:    t.Now(),
		Machines: 1,
		Total:    max(0, t.Now().Sub(began)),
		Busy:     m.meter.busy + m.meter.presentJob(t.Now()),
	}
}

// closeMeter adds the time of the instance that a machine has had, if any, to what is stored.
func (t *modelTx) closeMeter(m *machineRow) error {
	if m.before.instance.ID == "" || m.isContainer() {
		return nil
	}
	span := t.spanOf(m)
	if m.Pool != "" {
		var err error
		span.Price, err = store.Value[usage.Price](t, `SELECT price FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`,
			t.UUID, m.Pool, m.Membership.Definition)
		if err != nil {
			return err
		}
	}

	t.BeforeCommit("prune the usage of "+string(t.UUID), func() error {
		return t.Exec(`DELETE FROM machine_time WHERE model = $1 AND ended_hour < $2`, t.UUID, hourOf(t.Now().Add(-usage.Retention)))
	})
	return t.Exec(`INSERT INTO machine_time (model, ended_hour, began_hour, pool, added_by, price, began, ended, machines, total, busy)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 1, $9, $10)
		ON CONFLICT (model, ended_hour, began_hour, pool, added_by, price) DO UPDATE SET
			began = CASE WHEN excluded.began < machine_time.began THEN excluded.began ELSE machine_time.began END,
			ended = excluded.ended,
			machines = machine_time.machines + 1,
			total = machine_time.total + excluded.total,
			busy = machine_time.busy + excluded.busy`,
		t.UUID, hourOf(span.Ended), hourOf(span.Began), span.Pool, span.User, span.Price, store.Time(&span.Began), store.Time(&span.Ended),
		span.Total.Milliseconds(), min(span.Busy, span.Total).Milliseconds())
}

func hourOf(moment time.Time) int64 {
	return moment.Unix() / int64(time.Hour/time.Second)
}
