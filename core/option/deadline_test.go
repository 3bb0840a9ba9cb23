package option_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/option"
)

func TestADeadlineIsATimeOrADurationOrNever(t *testing.T) {
	began := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	evening := time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)

	for _, test := range []struct {
		text, written string
		comes         time.Time
	}{
		{text: "2030-01-31T18:00:00Z", written: "2030-01-31T18:00:00Z", comes: evening},
		{text: "2030-01-31 19:00:00+0100", written: "2030-01-31T18:00:00Z", comes: evening},
		{text: "2030-01-31t18:00z", written: "2030-01-31T18:00:00Z", comes: evening},
		{text: "1s", written: "1s", comes: began.Add(time.Second)},
		{text: "48h", written: "2d", comes: began.Add(48 * time.Hour)},
		{text: "none", written: "never", comes: began.Add(option.Never)},
	} {
		deadline := option.Deadline{At: began, After: time.Minute}
		require.NoError(t, deadline.Set(test.text))
		assert.Equal(t, test.written, deadline.String())
		assert.Equal(t, test.comes, deadline.From(began), test.text)
	}
}

func TestNeverIsTheZeroDeadline(t *testing.T) {
	deadline := option.Deadline{After: time.Hour}
	require.NoError(t, deadline.Set("never"))
	assert.Zero(t, deadline)
}

func TestABadDeadlineIsRefused(t *testing.T) {
	for _, text := range []string{"", "999ms", "2030-01-31T18:00:00", "2030-01-31", "tomorrow"} {
		var deadline option.Deadline
		assert.ErrorContains(t, deadline.Set(text), "is neither a time with its zone", text)
	}
}
