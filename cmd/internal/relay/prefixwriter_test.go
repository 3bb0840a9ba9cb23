package relay

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/property"
)

func write(t *testing.T, w *PrefixWriter, text string) {
	t.Helper()
	n, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.Equal(t, len(text), n)
}

func TestLinesOfSeveralWritersAreNeverMixedUp(t *testing.T) {
	var out strings.Builder
	var lock sync.Mutex
	first := NewPrefixWriter(&out, "0: ", &lock)
	second := NewPrefixWriter(&out, "1: ", &lock)

	write(t, first, "hel")
	write(t, second, "other\n")
	write(t, first, "lo\n")
	require.NoError(t, first.Flush())

	assert.Equal(t, "1: other\n0: hello\n", out.String())
}

func TestEveryLineGetsOnePrefixHoweverTheOutputIsSplit(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		var out strings.Builder
		w := NewPrefixWriter(&out, "> ", &sync.Mutex{})

		for rest := "one\n\ntwo three\nunfinished"; rest != ""; {
			n := random.IntN(len(rest) + 1)
			write(t, w, rest[:n])
			rest = rest[n:]
		}
		require.NoError(t, w.Flush())

		assert.Equal(t, "> one\n> \n> two three\n> unfinished\n", out.String())
	})
}

func TestEndlessLineIsBroken(t *testing.T) {
	var out strings.Builder
	w := NewPrefixWriter(&out, "> ", &sync.Mutex{})

	write(t, w, strings.Repeat("x", maxPending))
	require.Zero(t, out.Len())
	write(t, w, "x")

	assert.Equal(t, len("> ")+maxPending+len("x\n"), out.Len())
}
