package spool_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/property"
	"github.com/croftworks/croft/worker/internal/spool"
)

// spoolPieces writes output to a new spool, and returns its lines and what Flush returned.
func spoolPieces(t *testing.T, secret string, pieces ...string) (texts []string, recentLines string) {
	t.Helper()
	dir := spool.Dir(t.TempDir())
	writer := dir.NewWriter(work.Run, secret)
	for _, piece := range pieces {
		_, err := io.WriteString(writer, piece)
		require.NoError(t, err)
	}
	recentLines = writer.Flush()

	for _, line := range dir.Read(work.Run, 0) {
		texts = append(texts, line.Text)
	}
	return texts, recentLines
}

func TestASpoolKeepsTheLatestLinesAndNumbersThemAcrossWriters(t *testing.T) {
	const count = 1000
	padding := strings.Repeat(".", 1000)
	dir := spool.Dir(t.TempDir())
	var writer *spool.Writer
	for number := 1; number <= count; number++ {
		if number == 1 || number == count-10 {
			writer = dir.NewWriter(work.Run)
		}
		_, _ = fmt.Fprintln(writer, number, padding)
	}

	lines := dir.Read(work.Run, 0)

	// A file of 128 KiB has about 128 of these lines. The spool has one full file, and part of
	// another.
	assert.GreaterOrEqual(t, len(lines), 128)
	assert.LessOrEqual(t, len(lines), 2*129)
	for i, line := range lines {
		wantNumber := count - len(lines) + 1 + i
		require.EqualValues(t, wantNumber, line.Number)
		require.Equal(t, fmt.Sprint(wantNumber, " ", padding), line.Text)
	}
	assert.Len(t, dir.Read(work.Run, count-1), 1)
}

func TestSecretsStayPutHoweverOutputIsBroken(t *testing.T) {
	const secret = "the-secret-value"
	almostALine := strings.Repeat("é", work.MaxLine/2-4)

	texts, recentLines := spoolPieces(t, secret, "a the-sec", "ret-value b\r\n", almostALine+secret, "\nno end")

	assert.Equal(t, []string{"a *** b", almostALine + "***", "***", "no end"}, texts)
	assert.True(t, utf8.ValidString(recentLines))
}

func TestALongLineIsBrokenAt4KiBButNotInsideACharacter(t *testing.T) {
	x := func(count int) string { return strings.Repeat("x", count) }
	for output, want := range map[string][]string{
		x(4095) + "\n": {x(4095)},
		x(4096):        {x(4096)},
		x(4097):        {x(4096), "x"},
		x(4093) + "😀":  {x(4093), "😀"},
	} {
		texts, _ := spoolPieces(t, "", output)
		assert.Equal(t, want, texts)
	}
}

func TestTheLinesDoNotDependOnHowOutputIsSplit(t *testing.T) {
	property.Check(t, 30, func(random *rand.Rand) {
		var output string
		for range 20 {
			output += property.Pick(random, "a", "é", "\n", "\r\n", " ", strings.Repeat("ü", 1500))
		}
		split := random.IntN(len(output))

		whole, _ := spoolPieces(t, "", output)
		inPieces, _ := spoolPieces(t, "", output[:split], output[split:])

		assert.Equal(t, whole, inPieces)
	})
}

func TestFlushReturnsTheLastFourLinesThatAreNotBlankCutShort(t *testing.T) {
	_, recentLines := spoolPieces(t, "", "1\n2\n \n3\n"+strings.Repeat("x", 121)+"\n5")
	assert.Equal(t, "2 | 3 | "+strings.Repeat("x", 120)+" | 5", recentLines)
}

func TestRecordsThatAreRepeatedOrIncompleteAreSkipped(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run.log.1"), []byte("1 10 a b\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run.log"), []byte("1 10 a b\n2 20\n3 30 \n4 40 cu"), 0o600))

	assert.Equal(t, []work.Line{
		{Source: work.Run, Number: 1, Time: time.UnixMicro(10), Text: "a b"},
		{Source: work.Run, Number: 3, Time: time.UnixMicro(30), Text: ""},
	}, spool.Dir(dir).Read(work.Run, 0))
}
