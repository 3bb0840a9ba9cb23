package follow

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
)

func TestReasonsListMachinesInOrderAndCountTheRest(t *testing.T) {
	dying := workingMachine("10")
	dying.Life = "dying"
	progress := Progress{Waiting: []*croftv1.Machine{dying, workingMachine("9")}, OtherReasons: []string{"a", "b"}}

	const nine, ten = "machine 9: starting run", "machine 10: it is being removed"
	assert.Equal(t, []string{nine, "and 3 more"}, progress.Reasons(1))
	assert.Equal(t, []string{nine, ten, "a", "and 1 more"}, progress.Reasons(3))
	assert.Equal(t, []string{nine, ten, "a", "b"}, progress.Reasons(4))
}

// doneOfFour returns the progress of a wait for four machines.
func doneOfFour(done int) Progress {
	progress := Progress{Verb: "ready", Done: done, Total: 4}
	if done < 4 {
		progress.OtherReasons = []string{"pool web: scaling"}
	}
	return progress
}

func TestProgressLogSkipsRepeatsAndBurstsButNeverTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		display := newProgressDisplay(&out)

		display.show(doneOfFour(0))
		time.Sleep(progressLogInterval - time.Nanosecond)
		display.show(doneOfFour(1))
		time.Sleep(time.Nanosecond)
		display.show(doneOfFour(2))
		time.Sleep(time.Hour)
		display.show(doneOfFour(2))
		display.show(doneOfFour(3))
		display.show(doneOfFour(4))

		assert.Equal(t, `0 of 4 ready; pool web: scaling
2 of 4 ready; pool web: scaling
3 of 4 ready; pool web: scaling
4 of 4 ready
`, out.String())
	})
}

func TestProgressLogIsSilentIfNothingWasWaitedFor(t *testing.T) {
	var out strings.Builder
	newProgressDisplay(&out).show(doneOfFour(4))
	assert.Empty(t, out.String())
}

func TestProgressBarErasesExactlyWhatItDrew(t *testing.T) {
	var out strings.Builder
	bar := &progressBar{terminal: &out}

	bar.show(doneOfFour(1))
	bar.show(doneOfFour(4))
	bar.clear()
	bar.clear()

	want := strings.Repeat("█", 6) + strings.Repeat("░", 18) + " 1 of 4 ready\n  pool web: scaling\n" + "\x1b[2A\x1b[J" +
		strings.Repeat("█", 24) + " 4 of 4 ready\n" + "\x1b[1A\x1b[J"
	assert.Equal(t, want, out.String())
}
