package spool_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/spool"
)

func TestASpoolKeepsTheLatestLinesAndNumbersThemAcrossWriters(t *testing.T) {
	const count = 50_000
	dir := spool.Dir(t.TempDir())
	for half := range 2 {
		w := dir.NewWriter(work.Run)
		for n := range count / 2 {
			_, _ = fmt.Fprintln(w, "line", half*count/2+n+1)
		}
	}
	lines := dir.Read(work.Run, 0)
	for _, line := range lines {
		if line.Text != fmt.Sprint("line ", line.Number) {
			t.Fatalf("line %d is %q", line.Number, line.Text)
		}
	}
	if kept := int64(len(lines)); kept < 1000 || kept > count/4 || lines[0].Number != count-kept+1 || len(dir.Read(work.Run, count-1)) != 1 {
		t.Errorf("it has %d lines, from %d", kept, lines[0].Number)
	}
}

func TestSecretsStayPutHoweverOutputIsBroken(t *testing.T) {
	const secret = "the-secret-value"
	dir := spool.Dir(t.TempDir())
	w := dir.NewWriter(work.Run, secret)
	for _, piece := range []string{"a the-sec", "ret-value b\r\n", strings.Repeat("é", work.MaxLine/2-4) + secret, "\nno end"} {
		_, _ = w.Write([]byte(piece))
	}
	last := w.Flush()
	var texts []string
	for _, line := range dir.Read(work.Run, 0) {
		texts = append(texts, strings.TrimLeft(line.Text, "é"))
	}
	if got := strings.Join(texts, "|"); got != "a *** b|***|***|no end" || !utf8.ValidString(last) || !strings.HasSuffix(last, "| no end") {
		t.Errorf("it has %q, and its last lines are %q", got, last)
	}
}
