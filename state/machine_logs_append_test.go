package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
)

func TestALogIsBoundedForEachSourceAndHasNoLineTwice(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addMachines(t, m, 1)
	agent := joinAgent(t, m, "0", beginAttempt(t, m, "0"))
	appendLines := func(source work.Source, first, last int64) {
		var lines []work.Line
		for number := first; number <= last; number++ {
			text := fmt.Sprintf("%s %d", source, number)
			lines = append(lines, work.Line{Source: source, Number: number, Time: time.Unix(number, 0), Text: text})
		}
		require.NoError(t, agent.AppendLog(t.Context(), lines))
	}

	appendLines(work.Setup, 1, 2)
	appendLines(work.Setup, 1, 3)
	appendLines(work.Setup, 9, 9)
	appendLines(work.Run, 1, 20_000)

	page, err := m.Log(t.Context(), "0", 0)
	require.NoError(t, err)
	var texts []string
	size := 0
	for _, line := range page.Lines {
		texts = append(texts, line.Text)
		size += line.Size()
	}

	wantSetup := []string{"setup 1", "setup 2", "setup 3", "(5 lines are lost: they came too fast)", "setup 9"}
	require.Greater(t, len(texts), len(wantSetup))
	assert.Equal(t, wantSetup, texts[:len(wantSetup)])

	run := texts[len(wantSetup):]
	assert.Regexp(t, `^\(\d+ lines are lost: they came too fast\)$`, run[0])
	assert.Equal(t, "run 20000", run[len(run)-1])

	assert.GreaterOrEqual(t, size, work.MaxLog/2)
	assert.LessOrEqual(t, size, work.MaxLog+1000)
}

func TestAConsoleIsMaskedForItsPoolsCredentials(t *testing.T) {
	st, m := openState(t, newConfig(t))
	setLabCredential(t, st, model.Secrets{"TOKEN": "a-secret-token"})
	applyFleet(t, st, "pools: {web: {count: 1, run: serve, credentials: [lab]}}")
	reconcilePool(t, m, inventory.PoolStep{Add: 1})
	token := startInstance(t, m, "0", "i-0").Token

	line := work.Line{Number: 10, Time: time.Now(), Text: "using a-secret-token"}
	commitChange(t, m, provision.Console{Machine: "0", Token: token, Lines: []work.Line{line}})

	page, err := m.Log(t.Context(), "0", 0)
	require.NoError(t, err)
	require.Len(t, page.Lines, 1)
	assert.Contains(t, page.Lines[0].Text, "using ")
	assert.NotContains(t, page.Lines[0].Text, "secret")
}

func TestAConsoleIsStoredOnceAndOnlyForTheCurrentInstance(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addMachines(t, m, 1)
	token := startInstance(t, m, "0", "i-0").Token
	send := func(token instance.Token, offsets ...int64) {
		change := provision.Console{Machine: "0", Token: token}
		for _, offset := range offsets {
			change.Lines = append(change.Lines, work.Line{Number: offset, Time: time.Now(), Text: fmt.Sprint("to ", offset)})
		}
		commitChange(t, m, change)
	}

	send(token, 10, 25)
	send(token, 10, 25, 70)
	send(instance.NewToken(), 99)

	page, err := m.Log(t.Context(), "0", 0)
	require.NoError(t, err)
	var texts []string
	for _, line := range page.Lines {
		texts = append(texts, string(line.Source)+" "+line.Text)
	}
	assert.Equal(t, []string{"console to 10", "console to 25", "console to 70"}, texts)
}
