package relay

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEarlyAndLateReadersGetAllTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, feed := io.Pipe()
		input := ShareInput(source)

		var early []byte
		go func() { early, _ = io.ReadAll(input.NewReader()) }()
		for _, piece := range []string{"one ", "two"} {
			synctest.Wait()
			_, _ = io.WriteString(feed, piece)
		}
		require.NoError(t, feed.Close())
		synctest.Wait()

		assert.Equal(t, "one two", string(early))
		assert.NoError(t, iotest.TestReader(input.NewReader(), []byte("one two")))
	})
}

func TestFailureOfTheSourceFollowsWhatWasRead(t *testing.T) {
	broken := errors.New("broken")
	input := ShareInput(io.MultiReader(strings.NewReader("some"), iotest.ErrReader(broken)))

	data, err := io.ReadAll(input.NewReader())

	assert.Equal(t, "some", string(data))
	assert.ErrorIs(t, err, broken)
}

func TestSharedInputIsLimited(t *testing.T) {
	source, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	input := ShareInput(source)

	require.False(t, input.record(make([]byte, maxSharedInput), nil))
	require.True(t, input.record([]byte{0}, nil))

	_, err := io.Copy(io.Discard, input.NewReader())
	assert.EqualError(t, err, "a pool takes at most 64 MiB")
}
