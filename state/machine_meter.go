package state

import (
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/state/internal/store"
)

// A machine's time counts while it has an instance. Its row has a meter for that. The table "machine_time" gets
// the reading when the instance has gone, and whenever a job begins or ends in a later hour than the meter
// began. So a meter never has such a change after its first hour, and all time can be placed to the hour.

type meter struct {
	// addedBy names the token with which a user added or claimed the machine. It is empty for a pool's own.
	addedBy string

	// since is when the meter began. It is zero on a machine of release 0.1.0.
	since time.Time

	// busy is how long the jobs have taken that have ended since then. busySince is zero unless there is one now.
	busy      time.Duration
	busySince time.Time
}

// busyUntil returns how long the machine has been busy, up to a moment after the meter's latest change.
func (m meter) busyUntil(moment time.Time) time.Duration {
	if m.busySince.IsZero() {
		return m.busy
	}
	return m.busy + moment.Sub(m.busySince)
}

// runMeter takes in what a transaction has changed about a machine's instance and its job.
func (t *modelTx) runMeter(m *machineRow) error {
	if m.Instance.ID != m.before.instance.ID {
		if err := t.closeMeter(m); err != nil {
			return err
		}
		m.meter = meter{addedBy: m.meter.addedBy, since: t.Now()}
	}
	if isTurnedOff(m.Power) != isTurnedOff(m.before.power) {
		if err := t.restartMeter(m, m.meter.addedBy); err != nil {
			return err
		}
	}

	wasBusy := !m.meter.busySince.IsZero()
	if m.HasJob() == wasBusy {
		return nil
	}

	if hourOf(m.meter.since) == hourOf(t.Now()) {
		m.meter.busy = m.meter.busyUntil(t.Now())
	} else if err := t.restartMeter(m, m.meter.addedBy); err != nil {
		return err
	}
	m.meter.busySince = time.Time{}
	if m.HasJob() {
		m.meter.busySince = t.Now()
	}
	return nil
}

// isTurnedOff reports whether a stop has ended. The time from then until the next start does not count.
func isTurnedOff(power inventory.Power) bool { return power.State() == inventory.PowerOff }

// restartMeter stores the time that a machine has had so far. The time from now on is a user's, or nobody's.
func (t *modelTx) restartMeter(m *machineRow, user string) error {
	const goesOn = true
	if err := t.storeSpans(m, t.readMeter(m, goesOn)); err != nil {
		return err
	}
	m.meter = meter{addedBy: user, since: t.Now()}
	return nil
}

// closeMeter stores the time of the instance that a machine has had, if any.
func (t *modelTx) closeMeter(m *machineRow) error {
	const goesOn = false
	return t.storeSpans(m, t.readMeter(m, goesOn))
}

// readMeter returns the time of a machine's stored instance, without its price. That is one span for the
// meter's first hour, and one for any time after that. The last counts the machine, unless another meter goes on.
func (t *modelTx) readMeter(m *machineRow, goesOn bool) []usage.Span {
	if m.before.instance.ID == "" {
		return nil
	}
	began := m.meter.since
	if began.IsZero() {
		began = m.Created
	}
	ends := []time.Time{t.Now()}
	if firstHourEnds := began.Truncate(time.Hour).Add(time.Hour); firstHourEnds.Before(t.Now()) {
		ends = []time.Time{firstHourEnds, t.Now()}
	}

	var spans []usage.Span
	var busyBefore time.Duration
	for _, ended := range ends {
		busy := m.meter.busyUntil(ended)
		span := usage.Span{Pool: m.Pool, User: m.meter.addedBy, Began: began, Ended: ended}
		if !isTurnedOff(m.before.power) {
			span.Hours = max(0, ended.Sub(began)).Hours()
		}
		span.BusyHours = max(0, busy-busyBefore).Hours()
		spans = append(spans, span)
		began = ended
		busyBefore = busy
	}
	if m.isContainer() {
		return asBusyTimeOfHost(m, spans)
	}
	if !goesOn {
		spans[len(spans)-1].Machines = 1
	}
	return spans
}

// asBusyTimeOfHost returns what counts of a container's time. Its host is what is paid for, and the job of a
// pool's container makes that busy for the container's share.
func asBusyTimeOfHost(container *machineRow, spans []usage.Span) []usage.Span {
	var counted []usage.Span
	for _, span := range spans {
		if container.Pool != "" && span.BusyHours > 0 {
			span.Hours = 0
			span.BusyHours /= float64(max(1, container.Membership.PoolSize))
			counted = append(counted, span)
		}
	}
	return counted
}

// millisecondsPerHour converts the hours of a span to what is stored.
const millisecondsPerHour = float64(time.Hour / time.Millisecond)

const addSpanSQL = `INSERT INTO machine_time (model, ended_hour, began_hour, pool, added_by, price, began, ended, machines, total, busy)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
	ON CONFLICT (model, ended_hour, began_hour, pool, added_by, price) DO UPDATE SET
		began = CASE WHEN excluded.began < machine_time.began THEN excluded.began ELSE machine_time.began END,
		ended = CASE WHEN excluded.ended > machine_time.ended THEN excluded.ended ELSE machine_time.ended END,
		machines = machine_time.machines + excluded.machines,
		total = machine_time.total + excluded.total,
		busy = machine_time.busy + excluded.busy`

func (t *modelTx) storeSpans(m *machineRow, spans []usage.Span) error {
	if len(spans) == 0 {
		return nil
	}
	var price usage.Price
	if m.Pool != "" {
		var err error
		price, err = store.Value[usage.Price](t, `SELECT price FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`,
			t.UUID, m.Pool, m.Membership.Definition)
		if err != nil {
			return err
		}
	}

	for _, span := range spans {
		err := t.Exec(addSpanSQL, t.UUID, hourOf(span.Ended), hourOf(span.Began), span.Pool, span.User, price,
			store.Time(&span.Began), store.Time(&span.Ended), span.Machines,
			int64(span.Hours*millisecondsPerHour), int64(span.BusyHours*millisecondsPerHour))
		if err != nil {
			return err
		}
	}
	t.BeforeCommit("prune the usage of "+string(t.UUID), func() error {
		return t.Exec(`DELETE FROM machine_time WHERE model = $1 AND ended_hour < $2`, t.UUID, hourOf(t.Now().Add(-usage.Retention)))
	})
	return nil
}

func hourOf(moment time.Time) int64 {
	return moment.Unix() / int64(time.Hour/time.Second)
}
