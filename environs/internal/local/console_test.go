package local

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/testing/testfiles"
)

func newWithConsole(t *testing.T, content string) (*Broker, Instance) {
	broker := NewBroker(t.TempDir(), nil)
	inst, err := broker.blankRecord(instance.ID(idPrefix + instance.NewToken()))
	require.NoError(t, err)
	testfiles.Write(t, inst.ConsolePath(), content)
	return broker, inst
}

func TestAConsoleIsReadInWholeLinesFromAnOffset(t *testing.T) {
	broker, inst := newWithConsole(t, "one\ntwo\nlogin: ")
	for offset, want := range map[int64]string{0: "one\ntwo\n", 4: "two\n", 8: ""} {
		lines, end, err := broker.ReadConsole(inst.ID, offset)
		require.NoError(t, err)
		assert.Equal(t, want, lines)
		assert.EqualValues(t, 8, end)
	}
}

func TestALongConsoleKeepsOnlyItsEndButAllItsOffsets(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can free the start of a file")
	}
	content := strings.Repeat("1234567\n", 3*keptConsoleBytes/8) + "last\n"
	broker, inst := newWithConsole(t, content)

	inst.trimConsole()

	info, err := os.Stat(inst.ConsolePath())
	require.NoError(t, err)
	assert.Less(t, info.Sys().(*syscall.Stat_t).Blocks*512, int64(2*keptConsoleBytes))
	lines, end, err := broker.ReadConsole(inst.ID, 0)
	require.NoError(t, err)
	assert.Equal(t, content[len(content)-maxConsoleRead:], lines)
	assert.EqualValues(t, len(content), end)
}
