package usage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/usage"
)

func TestAPriceIsKeptExactly(t *testing.T) {
	for typed, shown := range map[string]string{"0.0416": "0.0416", ".29": "0.29", "12": "12", "1.000001": "1.000001", "0": "", "": ""} {
		var price usage.Price
		require.NoError(t, price.Set(typed))
		assert.Equal(t, shown, price.String())
	}
}

func TestAPriceThatCouldBeMisreadIsRefused(t *testing.T) {
	for _, typed := range []string{"0,5", "$1", "-1", "1e3", "NaN", "0.0000001", "1/h", "9999999999"} {
		var price usage.Price
		assert.ErrorContains(t, price.Set(typed), "is not a price", typed)
	}
}

func TestASumHasOnlyTheTimeSinceItsMoment(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC) }
	spans := []usage.Span{
		{Pool: "web", Began: at(0), Ended: at(2), Machines: 1, Hours: 2},
		{Pool: "web", Began: at(0), Ended: at(4), Machines: 1, Hours: 4, BusyHours: 2, Price: 500_000},
		{Pool: "web", Began: at(3), Ended: at(4), Machines: 2, Hours: 2},
		{User: "admin", Began: at(2), Ended: at(3), Machines: 1, Hours: 1, BusyHours: 2},
	}
	web := usage.Line{Name: "web", Machines: 3, Hours: 4, BusyHours: 1, Cost: 1, IsPriced: true}
	byHand := usage.Line{Machines: 1, Hours: 1, BusyHours: 1}
	assert.Equal(t, []usage.Line{byHand, web}, usage.Sum(spans, at(2), usage.ByPool))

	web.Name = ""
	byHand.Name = "admin"
	assert.Equal(t, []usage.Line{web, byHand}, usage.Sum(spans, at(2), usage.ByUser))
}
