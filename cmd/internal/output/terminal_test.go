package output

import (
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyATerminalThatCanRedrawCountsAsOne(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	defer func() { _ = keyboard.Close() }()
	defer func() { _ = terminal.Close() }()
	require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Cols: 100, Rows: 30}))

	t.Setenv("TERM", "xterm")
	assert.True(t, IsTerminal(terminal))
	assert.False(t, IsTerminal(&strings.Builder{}))
	assert.False(t, IsTerminal(&Frame{}))

	width, height := TerminalSize(terminal)
	assert.Equal(t, 100, width)
	assert.Equal(t, 30, height)

	t.Setenv("TERM", "dumb")
	assert.False(t, IsTerminal(terminal))
}

func TestTruncatedLineLeavesTheLastColumnFree(t *testing.T) {
	tests := []struct {
		width int
		want  string
	}{
		{width: 6, want: "äbcde"},
		{width: 5, want: "äbc…"},
		{width: 2, want: "…"},
		{width: 1, want: "äbcde"},
		{width: 0, want: "äbcde"},
	}
	for _, test := range tests {
		assert.Equal(t, test.want, Truncate("äbcde", test.width), "width %d", test.width)
	}
}
