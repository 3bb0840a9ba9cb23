package state

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/state/internal/store"
)

// Usage returns the time that the model's machines have run since a moment. Time for which no price was known
// has the price that its pool has now.
func (m *Model) Usage(ctx context.Context, since time.Time, by usage.Grouping) ([]usage.Line, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]usage.Line, error) {
		if since.After(t.Now()) {
			return nil, refuse(errors.NotValid, "usage cannot be asked for since a time that has not come")
		}
		stored, err := t.storedSpans(since)
		if err != nil {
			return nil, err
		}
		running, err := t.runningSpans()
		if err != nil {
			return nil, err
		}
		pools, err := t.poolsWhere(`TRUE`)
		if err != nil {
			return nil, err
		}

		presentPrices := map[string]usage.Price{}
		for _, pool := range pools {
			presentPrices[pool.Name] = pool.Price
		}
		spans := slices.Concat(stored, running)
		for i := range spans {
			spans[i].Price = cmp.Or(spans[i].Price, presentPrices[spans[i].Pool])
		}
		return usage.Sum(spans, since, by), nil
	})
}

func (t *modelTx) storedSpans(since time.Time) ([]usage.Span, error) {
	type row struct {
		usage.Span
		totalMilliseconds, busyMilliseconds int64
	}
	targets := func(r *row) []any {
		return []any{
			&r.Pool, &r.User, &r.Price, store.Time(&r.Began), store.Time(&r.Ended), &r.Machines, &r.totalMilliseconds, &r.busyMilliseconds,
		}
	}
	rows, err := store.Rows(t, targets, `SELECT pool, added_by, price, began, ended, machines, total, busy FROM machine_time
		WHERE model = $1 AND ended_hour >= $2`, t.UUID, hourOf(since))
	if err != nil {
		return nil, err
	}
	spans := make([]usage.Span, len(rows))
	for i, r := range rows {
		spans[i] = r.Span
		spans[i].Hours = float64(r.totalMilliseconds) / millisecondsPerHour
		spans[i].BusyHours = float64(r.busyMilliseconds) / millisecondsPerHour
	}
	return spans, nil
}

func (t *modelTx) runningSpans() ([]usage.Span, error) {
	type recipe struct {
		pool       string
		definition inventory.Definition
	}
	type pricedRecipe struct {
		recipe
		price usage.Price
	}
	targets := func(r *pricedRecipe) []any { return []any{&r.pool, &r.definition, &r.price} }
	priced, err := store.Rows(t, targets, `SELECT pool, definition, price FROM recipes WHERE model = $1`, t.UUID)
	if err != nil {
		return nil, err
	}
	prices := map[recipe]usage.Price{}
	for _, r := range priced {
		prices[r.recipe] = r.price
	}

	var spans []usage.Span
	addSpans := func(m *machineRow) {
		m.markStored()
		const goesOn = false // For this sum, the machine's time ends now.
		for _, span := range t.readMeter(m, goesOn) {
			span.Price = prices[recipe{pool: m.Pool, definition: m.Membership.Definition}]
			spans = append(spans, span)
		}
	}
	err = t.scanMachines(addSpans, `instance <> ''`)
	return spans, err
}
