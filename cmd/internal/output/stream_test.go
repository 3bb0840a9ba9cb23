package output

import (
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// breakingAfter returns a stream that yields some items, and then fails.
func breakingAfter(count int) Stream[Object] {
	return func(yield func(Object, error) bool) {
		for i := range count {
			if !yield(Object{"id": i, "name": "a machine"}, nil) {
				return
			}
		}
		yield(nil, assert.AnError)
	}
}

// writerFunc is a writer that is a function.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAStreamEncodesAsAListDoes(t *testing.T) {
	for _, format := range []Format{AsJSON, asJSONLine, AsYAML} {
		for _, items := range [][]Object{{}, {{"a": 1}, {"b": []int{2}}}} {
			assert.Equal(t, encode(t, format, Object{"items": items}), encode(t, format, Object{"items": StreamOf(items)}))
		}
	}
}

func TestAStreamThatBreaksGivesItsErrorAndTextThatDoesNotParse(t *testing.T) {
	parsers := map[Format]func([]byte, any) error{AsJSON: json.Unmarshal, AsYAML: yaml.Unmarshal}
	for format, parse := range parsers {
		for _, count := range []int{0, 1, 100, 333, 1000} {
			var written strings.Builder
			nested := Object{"models": StreamOf([]Object{{"machines": breakingAfter(count)}})}

			require.Same(t, assert.AnError, Encode(&written, format, nested))

			var read any
			assert.Error(t, parse([]byte(written.String()), &read), "%s after %d items", format, count)
		}
	}
}

func TestAStreamIsWrittenWhileItIsReadAndStopsWithItsWriter(t *testing.T) {
	const plenty = 100_000
	for _, format := range []Format{AsJSON, AsYAML} {
		var read atomic.Int64
		counted := breakingAfter(plenty).Where(func(Object) bool { return read.Add(1) > 0 })
		full := writerFunc(func([]byte) (int, error) { return 0, io.ErrShortWrite })

		assert.ErrorIs(t, Encode(full, format, Object{"items": counted}), io.ErrShortWrite)
		assert.Less(t, read.Load(), int64(plenty/10), format)
	}
}

func TestWhereDropsItemsButNoError(t *testing.T) {
	var errs []error
	for _, err := range breakingAfter(3).Where(func(Object) bool { return false }) {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{assert.AnError}, errs)
}
