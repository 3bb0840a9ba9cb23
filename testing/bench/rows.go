package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A quantity is a number, and how a person reads it.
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

func number(n int) quantity { return quantity{value: float64(n), text: strconv.Itoa(n)} }

// A row is a line of the table, with tabs between its cells.
type row string

func newRow(name string, measured, baseline quantity, against, reach string, reached bool) row {
	ratio, verdict := "-", "MISSED"
	if baseline.value != 0 {
		ratio = fmt.Sprintf("%.3f", measured.value/baseline.value)
	}
	if reached {
		verdict = "reached"
	}
	return row(fmt.Sprintf("%s\t%s\t%s, %s\t%s\t%s\t%s", name, measured.text, baseline.text, against, ratio, reach, verdict))
}

func atMost(reach float64, name string, measured, baseline quantity, against string) row {
	return newRow(name, measured, baseline, against, fmt.Sprintf("≤ %.3g", reach), measured.value <= reach*baseline.value)
}

// within is for a figure that has a limit, and no baseline.
func within(limit quantity, name string, measured quantity) row {
	return atMost(1, name, measured, limit, "the limit")
}

func atLeast(goal quantity, name string, measured quantity) row {
	return newRow(name, measured, goal, "the goal", "≥ 1", measured.value >= goal.value)
}

func skipped(name string, why error) row {
	return row(fmt.Sprintf("%s\t-\t-\t-\t-\tskipped: %v", name, why))
}

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*p/100]
}
