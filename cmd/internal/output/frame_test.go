package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFrameIsDrawnOverAllThatWasThere(t *testing.T) {
	var frame Frame
	frame.WriteString("one\ntwo\n")

	var screen strings.Builder
	frame.Draw(&screen)

	assert.Equal(t, "\x1b[Hone\x1b[K\ntwo\x1b[K\n\x1b[J", screen.String())
}

func TestCroppedFrameLeavesTheLastRowFree(t *testing.T) {
	assert.Equal(t, []string{"a", "b", "c"}, cropToScreen([]string{"a", "b", "c"}, 80, 4))
	assert.Equal(t, []string{"a", "b", "and 2 more lines"}, cropToScreen([]string{"a", "b", "c", "d"}, 80, 4))
}

func TestColoursTakeNoRoomAndAreLostWhenALineIsCut(t *testing.T) {
	coloured := green.apply("ready")

	assert.Equal(t, []string{coloured}, cropToScreen([]string{coloured}, 6, 24))
	assert.Equal(t, []string{"rea…"}, cropToScreen([]string{coloured}, 5, 24))
}
