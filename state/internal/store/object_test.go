package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/state/internal/store"
)

type loan struct {
	reader  string
	due     time.Time
	grace   time.Duration
	notes   []string
	renewal *renewal
}

type renewal struct {
	count int
}

var renewalObject = store.NewObjectMapping(func(r *renewal) []store.Binding {
	return []store.Binding{store.Bind("count", &r.count)}
})

var loanObject = store.NewObjectMapping(func(l *loan) []store.Binding {
	return []store.Binding{
		store.Bind("reader", &l.reader),
		store.Bind("due", &l.due),
		store.Bind("grace_ms", &l.grace),
		store.Bind("notes", &l.notes),
		store.Bind("renewal", renewalObject.Optional(&l.renewal)),
	}
})

func TestAnObjectHasAKeyForEachValueThatIsNotEmpty(t *testing.T) {
	for stored, value := range map[string]loan{
		`{}`:             {},
		`{"renewal":{}}`: {renewal: &renewal{}},
		`{"reader":"a \"b\"","due":1500,"grace_ms":2000,"notes":["c"],"renewal":{"count":3}}`: {
			reader:  `a "b"`,
			due:     time.UnixMilli(1500),
			grace:   2 * time.Second,
			notes:   []string{"c"},
			renewal: &renewal{count: 3},
		},
	} {
		written, err := loanObject.Of(&value).Value()
		require.NoError(t, err)
		assert.Equal(t, stored, written)

		var read loan
		require.NoError(t, loanObject.Of(&read).Scan(stored))
		assert.Equal(t, value, read)
	}
}

func TestAnObjectPassesOverKeysThatItDoesNotKnow(t *testing.T) {
	var read loan
	require.NoError(t, loanObject.Of(&read).Scan(`{"later":{"a":[1]},"due":0,"reader":"a"}`))
	assert.Equal(t, loan{reader: "a"}, read)
}

func TestTextThatIsNotUTF8CanBeStoredAndRead(t *testing.T) {
	written, err := loanObject.Of(&loan{reader: "a\xffb"}).Value()
	require.NoError(t, err)

	var read loan
	require.NoError(t, loanObject.Of(&read).Scan(written))
	assert.Equal(t, "a\uFFFDb", read.reader)
}

func TestADamagedObjectIsAnError(t *testing.T) {
	for _, stored := range []any{nil, ``, `[]`, `{"reader":`, `{"reader":"a"`, `{"reader":1}`, `{"due":"soon"}`, `{"renewal":7}`} {
		assert.Error(t, loanObject.Of(&loan{}).Scan(stored), "%v", stored)
	}
}
