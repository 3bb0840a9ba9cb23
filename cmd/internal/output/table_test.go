package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestColumnsAreAsWideAsTheirWidestCellInCharacters(t *testing.T) {
	table := NewTable("NAME", "N", "NOTE")
	table.Row("größer", 12, "")
	table.Row("a\nb")
	table.Row("c", 3, "x", "extra")

	var written strings.Builder
	table.Print(&written)

	assert.Equal(t, `NAME    N   NOTE
größer  12
a b
c       3   x     extra
`, written.String())
}

func TestTerminalGetsBoldHeadingsAndColouredStatuses(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	table := NewTable("A", "B")
	table.Row("ready", "not ready")
	table.Row("error", "busy")
	table.Row("dying")

	frame := &Frame{ForTerminal: true}
	table.Print(frame)

	want := "\x1b[1mA\x1b[0m      \x1b[1mB\x1b[0m\n" +
		"\x1b[32mready\x1b[0m  not ready\n" +
		"\x1b[31merror\x1b[0m  \x1b[36mbusy\x1b[0m\n" +
		"\x1b[33mdying\x1b[0m\n"
	assert.Equal(t, want, frame.String())
}

func TestFirstRowIsNotBoldWithoutHeadings(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	table := NewTable()
	table.Row("Machine", 3)

	frame := &Frame{ForTerminal: true}
	table.Print(frame)

	assert.Equal(t, "Machine  3\n", frame.String())
}

func TestNoColorVariableTurnsColourOff(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	table := NewTable("STATUS")
	table.Row("ready")

	frame := &Frame{ForTerminal: true}
	table.Print(frame)

	assert.Equal(t, "STATUS\nready\n", frame.String())
}
