package provisioner

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

func TestAConsolesLinesAreNumberedByWhereTheyEndAndAreSafeToShow(t *testing.T) {
	now := time.Unix(1, 0)
	output := "[\x1b[0;32m OK \x1b[0m] booted\r\n\r\nkey=hunter22\n"

	lines := consoleLines(output, 1000-int64(len(output)), 1000, []string{"hunter22"}, now)

	assert.Equal(t, []work.Line{
		{Source: work.Console, Number: 1000 - int64(len("\r\nkey=hunter22\n")), Time: now, Text: "[ OK ] booted"},
		{Source: work.Console, Number: 1000, Time: now, Text: "key=***"},
	}, lines)
}

func TestOnlyTheLatestLinesOfAFloodedConsoleAreKept(t *testing.T) {
	output := strings.Repeat("y\n", 2*maxConsoleLines) + "last\n"
	lines := consoleLines(output, 0, int64(len(output)), nil, time.Time{})
	require.Len(t, lines, maxConsoleLines)
	assert.Contains(t, lines[0].Text, "lines are lost")
	assert.Equal(t, "last", lines[maxConsoleLines-1].Text)

	afterAGap := consoleLines("rt of a line\nwhole\n", 5, 100, nil, time.Time{})
	assert.Contains(t, afterAGap[0].Text, "lines are lost")
}
