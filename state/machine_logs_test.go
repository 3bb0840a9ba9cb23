package state

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

// numberedLines returns lines of some size, each printed at the microsecond of its number.
func numberedLines(first, last int64, size int) []work.Line {
	var lines []work.Line
	for number := first; number <= last; number++ {
		lines = append(lines, work.Line{Number: number, Time: time.UnixMicro(number), Text: strings.Repeat("x", size)})
	}
	return lines
}

func TestOnlyNewLinesOfALogAreStored(t *testing.T) {
	upToThree := logChunk{lastLine: 3, lastTime: 3}
	assert.Equal(t, numberedLines(4, 5, 1), linesToStore(numberedLines(2, 5, 1), upToThree))
	assert.Empty(t, linesToStore(numberedLines(1, 3, 1), upToThree))

	afterPowerCut := []work.Line{{Number: 2, Time: time.UnixMicro(99), Text: "again"}}
	assert.Equal(t, afterPowerCut, linesToStore(afterPowerCut, upToThree))
}

func TestAGapInALogIsNoted(t *testing.T) {
	stored := linesToStore(numberedLines(6, 6, 1), logChunk{lastLine: 3, lastTime: 3})
	require.Len(t, stored, 2)
	assert.Equal(t, "(2 lines are lost: they came too fast)", stored[0].Text)
}

func TestAFloodOfLinesKeepsItsEnd(t *testing.T) {
	const count = 2 * work.MaxLog / 1000
	stored := linesToStore(numberedLines(1, count, 1000), logChunk{})

	size := 0
	for _, line := range stored {
		size += line.Size()
	}
	assert.InDelta(t, work.MaxLog-1000, size, 1000)
	assert.Contains(t, stored[0].Text, "lines are lost")
	assert.EqualValues(t, count, stored[len(stored)-1].Number)
}

func TestAChunkEndsWithTheLineThatFillsIt(t *testing.T) {
	assert.Equal(t, 2, linesInNextChunk(numberedLines(1, 5, maxChunkSize/2)))
	assert.Equal(t, 5, linesInNextChunk(numberedLines(1, 5, 1)))
}
