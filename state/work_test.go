package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
)

func TestScriptsOnACloudThatFellBackToProcessesNeedLeave(t *testing.T) {
	st, err := state.Open(t.Context(), newConfig(t))
	require.NoError(t, err)
	defer func() { require.NoError(t, st.Close()) }()
	require.NoError(t, st.Initialize(t.Context(), func() inventory.Cloud {
		return inventory.Cloud{Name: model.LocalCloud, Type: inventory.FallbackCloudType}
	}))
	for _, step := range []struct {
		keys               string
		allowed, committed bool
	}{{keys: "count: 0", allowed: false, committed: true}, {keys: "containers: [{run: x}]", allowed: false, committed: false}, {keys: "run: x", allowed: true, committed: true}, {keys: "run: x", allowed: false, committed: true}, {keys: "run: y", allowed: false, committed: false}} {
		f, err := fleet.Parse("f", []byte("model: default\npools: {web: {"+step.keys+"}}"), nil)
		require.NoError(t, err)
		applied, err := st.Apply(t.Context(), f, state.ApplyOptions{Destroy: true, Unisolated: step.allowed})
		if err != nil || applied.Committed != step.committed {
			t.Errorf("%+v gives %+v and %v", step, applied, err)
		}
	}
}

func TestALogIsBoundedForEachSourceAndHasNoLineTwice(t *testing.T) {
	const credential = "an-agents-credential-of-some-length"
	_, m := open(t, newConfig(t))
	_, err := m.AddMachines(t.Context(), "", state.NewMachines{Count: 1})
	require.NoError(t, err)
	require.NoError(t, m.Join(t.Context(), "0", begin(t, m, "0", "").Agent.JoinSecret, credential))
	send := func(source work.Source, from, to int64) {
		var lines []work.Line
		for n := from; n <= to; n++ {
			lines = append(lines, work.Line{Source: source, Number: n, Time: time.Unix(n, 0), Text: fmt.Sprint(source, " ", n)})
		}
		require.NoError(t, m.Agent("0", credential).AppendLog(t.Context(), lines))
	}
	send(work.Setup, 1, 2)
	send(work.Setup, 1, 3)
	send(work.Setup, 9, 9)
	send(work.Run, 1, 20_000)
	page, err := m.Log(t.Context(), "0", 0)
	require.NoError(t, err)
	var texts []string
	size := 0
	for _, line := range page.Lines {
		texts, size = append(texts, line.Text), size+line.Size()
	}
	got := strings.Join(texts[:5], "|") + "|" + texts[5][strings.IndexByte(texts[5], ' '):] + "|" + texts[len(texts)-1]
	if got != "setup 1|setup 2|setup 3|(5 lines are lost: they came too fast)|setup 9| lines are lost: they came too fast)|run 20000" || size > work.MaxLog+1000 || size < work.MaxLog/2 {
		t.Errorf("it has %d bytes: %s", size, got)
	}
}
