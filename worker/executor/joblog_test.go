package executor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
)

// kibiLine returns a numbered text that counts for exactly 1 KiB in a log.
func kibiLine(number int) string {
	return fmt.Sprintf("%0*d", 1024-job.Line{}.Size(), number)
}

func applyLine(text string, offset int64) storedLine {
	return storedLine{Line: job.Line{Text: text}, ApplyOffset: offset}
}

func TestAMessageIsMaskedAndSplitIntoLines(t *testing.T) {
	log := newJobLog([]string{testSecret})
	log.infof("a \x1b[31m%s\r\nb\n", testSecret)
	assert.Equal(t, []string{"a ***", "b"}, takeTexts(log))
}

func TestALineIsCutAt16KiB(t *testing.T) {
	full := strings.Repeat("x", 16<<10)
	assert.Equal(t, full, cutLine(full, 0))
	assert.Equal(t, full+"… (1 more bytes are cut)", cutLine(full+"y", 0))
	assert.Equal(t, full+"… (6 more bytes are cut)", cutLine(full+"y", 5))
	assert.Equal(t, "short… (5 more bytes are cut)", cutLine("short", 5))
}

func TestALongLogKeepsItsFirst4MiBAndItsLast1MiB(t *testing.T) {
	const headLines, cutLines, tailLines = 4096, 3, 1024
	log := newJobLog(nil)
	for number := range headLines + cutLines + tailLines {
		log.add(applyLine(kibiLine(number), 0), 0)
	}

	head := takeTexts(log)
	require.Len(t, head, headLines+1)
	assert.Equal(t, "the log has reached 4 MiB; of the rest, the last 1 MiB follow when the job ends", head[headLines])

	log.close()
	log.infof("after the end")
	tail := takeTexts(log)
	require.Len(t, tail, 1+tailLines+1)
	assert.Equal(t, fmt.Sprintf("3 lines with %d bytes are cut here", cutLines*len(kibiLine(0))), tail[0])
	assert.Equal(t, kibiLine(headLines+cutLines), tail[1])
	assert.Equal(t, "after the end", tail[len(tail)-1])
}

func TestABatchHas256KiBAndIsRepeatedUntilItIsSent(t *testing.T) {
	log := newJobLog(nil)
	for number := range 257 {
		log.add(applyLine(kibiLine(number), 0), 0)
	}

	first := log.nextBatch()
	assert.Len(t, first.lines, 256)
	assert.True(t, first.more)
	assert.Equal(t, first, log.nextBatch())

	log.markSent(len(first.lines))
	assert.Equal(t, logBatch{from: 256, lines: []job.Line{{Text: kibiLine(256)}}}, log.nextBatch())
}

func TestAfterACrashEachLineOfAnApplyIsLoggedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	const leftByCrash = `{"text":"planned"}` + "\n" + `{"text":"first","end":10}` + "\n" + `{"text":"second","end":20}`
	require.NoError(t, os.WriteFile(path, []byte(leftByCrash), 0o600))
	want := []string{"planned", "first", "second", "a note"}

	resumed := newJobLog(nil)
	require.NoError(t, resumed.openFile(path))
	resumed.add(applyLine("first", 10), 0)
	resumed.add(applyLine("second", 20), 0)
	resumed.infof("a note")
	resumed.close()
	assert.Equal(t, want, takeTexts(resumed))

	resumedAgain := newJobLog(nil)
	require.NoError(t, resumedAgain.openFile(path))
	resumedAgain.close()
	assert.Equal(t, want, takeTexts(resumedAgain))
}
