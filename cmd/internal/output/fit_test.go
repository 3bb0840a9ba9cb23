package output

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheWidestColumnsAreNarrowed(t *testing.T) {
	tests := map[string]struct {
		widths []int
		limit  int
		want   []int
	}{
		"no limit":             {widths: []int{5, 1000}, limit: noLimit, want: []int{5, 1000}},
		"it just fits":         {widths: []int{5, 33}, limit: 40, want: []int{5, 33}},
		"one long column":      {widths: []int{5, 1000}, limit: 40, want: []int{5, 33}},
		"two share the room":   {widths: []int{50, 4, 90}, limit: 48, want: []int{20, 4, 20}},
		"the limit is too low": {widths: []int{50, 4, 90}, limit: 3, want: []int{8, 4, 8}},
	}
	for name, test := range tests {
		var columns []column
		for _, width := range test.widths {
			columns = append(columns, column{natural: width, least: narrowestColumn})
		}
		assert.Equal(t, test.want, fitColumns(columns, test.limit), name)
	}
}

func TestAColumnKeepsRoomForItsWords(t *testing.T) {
	var address, message column
	address.hold("192.168.100.200")
	message.hold(strings.Repeat("word ", 20) + strings.Repeat("x", 200))

	assert.Equal(t, []int{15, longestAlignedWord}, fitColumns([]column{address, message}, 30))
}

func TestATableWrapsOnATerminalAndCutsNoWord(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	defer func() { _ = screen.Close() }()
	require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Cols: 46, Rows: 24}))

	table := NewTable("NAME", "NOTE")
	table.Row("a", "the größer one goes on and on and on and on")
	table.Row("b", "a-token-which-a-user-has-to-copy-in-one-piece once")
	table.Print(terminal)
	require.NoError(t, terminal.Close())

	shown, _ := io.ReadAll(screen) // On Linux, the end of a terminal is an error.
	assert.Equal(t, `NAME  NOTE
a     the größer one goes on and on and on and
      on
b     a-token-which-a-user-has-to-copy-in-one-piece
      once
`, strings.ReplaceAll(string(shown), "\r", ""))
}

func TestRowsStayWholeForScriptsUnlessTheTableAsks(t *testing.T) {
	table := NewTable()
	table.Row("a", strings.Repeat("word ", 200)+strings.Repeat("x", 300))
	var whole, wrapped strings.Builder

	table.Print(&whole)
	table.AlwaysFit()
	table.Print(&wrapped)

	assert.Equal(t, 1, strings.Count(whole.String(), "\n"))
	assert.Equal(t, 200, strings.Count(wrapped.String(), "word"))
	for line := range strings.Lines(wrapped.String()) {
		assert.LessOrEqual(t, utf8.RuneCountInString(strings.TrimSuffix(line, "\n")), pageWidth)
	}
}
