package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// A quantity is a number, with the text in which a person reads it.
type quantity struct {
	value float64
	text  string
}

func elapsed(d time.Duration) quantity {
	if d >= time.Second {
		return quantity{value: float64(d), text: fmt.Sprintf("%.2f s", d.Seconds())}
	}
	return quantity{value: float64(d), text: fmt.Sprintf("%.3g ms", d.Seconds()*1000)}
}

func size(bytes int) quantity {
	if bytes < 1e6 {
		return quantity{value: float64(bytes), text: fmt.Sprintf("%.0f KB", float64(bytes)/1e3)}
	}
	return quantity{value: float64(bytes), text: fmt.Sprintf("%.1f MB", float64(bytes)/1e6)}
}

func bitRate(bytes int64, took time.Duration) quantity {
	bitsPerSecond := 8 * float64(bytes) / took.Seconds()
	return quantity{value: bitsPerSecond, text: fmt.Sprintf("%.1f Gbit/s", bitsPerSecond/1e9)}
}

func number(n int) quantity {
	return quantity{value: float64(n), text: strconv.Itoa(n)}
}

// A row is one line of the table.
type row struct {
	name     string
	measured string
	baseline string
	ratio    string
	spread   spread

	// reach is the goal for the ratio, and verdict says whether it was met.
	reach   string
	verdict string
}

// ratioRow is for a figure that should be at most reach times its baseline, which against describes.
func ratioRow(name string, reach float64, measured, baseline quantity, against string) row {
	r := newRow(name, measured, baseline, against, measured.value <= reach*baseline.value)
	r.reach = fmt.Sprintf("≤ %.3g", reach)
	return r
}

// comparisonRow is the ratioRow of two times.
func comparisonRow(name string, reach float64, times comparison, against string) row {
	r := ratioRow(name, reach, elapsed(times.measured), elapsed(times.baseline), against)
	r.spread = times.spread
	return r
}

// leastRatioRow is for a figure that should be at least reach times its baseline.
func leastRatioRow(name string, reach float64, measured, baseline quantity, against string) row {
	r := newRow(name, measured, baseline, against, measured.value >= reach*baseline.value)
	r.reach = fmt.Sprintf("≥ %.3g", reach)
	return r
}

// plainRow is for a figure that has no goal.
func plainRow(name string, measured, baseline quantity, against string) row {
	r := newRow(name, measured, baseline, against, true)
	r.reach = "-"
	r.verdict = ""
	return r
}

// limitRow is for a figure that has a limit, and no baseline.
func limitRow(name string, measured, limit quantity) row {
	return ratioRow(name, 1, measured, limit, "the limit")
}

// goalRow is for a figure that should be at least its goal.
func goalRow(name string, measured, goal quantity) row {
	return leastRatioRow(name, 1, measured, goal, "the goal")
}

func newRow(name string, measured, baseline quantity, against string, reached bool) row {
	r := row{name: name, measured: measured.text, baseline: baseline.text + ", " + against, ratio: "-", verdict: "MISSED"}
	if baseline.value != 0 {
		r.ratio = fmt.Sprintf("%.3f", measured.value/baseline.value)
	}
	if reached {
		r.verdict = "reached"
	}
	return r
}

func skippedRow(name string, why error) row {
	return row{name: name, measured: "-", baseline: "-", ratio: "-", reach: "-", verdict: "skipped: " + why.Error()}
}

func printTable(out io.Writer, rows []row) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "BENCHMARK\tMEASURED\tBASELINE\tRATIO\tSPREAD\tREACH\t")
	for _, r := range rows {
		_, _ = fmt.Fprintln(table, strings.Join([]string{r.name, r.measured, r.baseline, r.ratio, r.spread.String(), r.reach, r.verdict}, "\t"))
	}
	_ = table.Flush()
}
