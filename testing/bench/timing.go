package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"
)

// diskDir is where the benchmarks keep their files. It is on a disk, which /tmp often is not.
const diskDir = "/var/tmp"

// restBeforeMemory is how long a program is left alone before its memory is read. By then it has
// given back what its work took.
const restBeforeMemory = 12 * time.Second

// A comparison is a time of Croft's, with the time that it is compared with.
type comparison struct {
	measured time.Duration
	baseline time.Duration

	// spread is empty unless the comparison is of several rounds.
	spread spread
}

// A spread is the range in which the middle half of the rounds' own ratios lie.
type spread struct {
	low  float64
	high float64
}

// spreadOf takes the times of each round. With fewer than five rounds, the result covers them all.
func spreadOf(measured, baseline []time.Duration) spread {
	ratios := make([]float64, len(measured))
	for i := range ratios {
		ratios[i] = float64(measured[i]) / float64(baseline[i])
	}
	slices.Sort(ratios)
	quarter := (len(ratios) - 1) / 4
	return spread{low: ratios[quarter], high: ratios[len(ratios)-1-quarter]}
}

func (s spread) String() string {
	if s.low == s.high {
		return "-"
	}
	return fmt.Sprintf("%.3g to %.3g", s.low, s.high)
}

// compareRounds returns the median of each side, of rounds in which the sides have taken turns.
func compareRounds(measured, baseline []time.Duration) comparison {
	return comparison{measured: median(measured), baseline: median(baseline), spread: spreadOf(measured, baseline)}
}

// A measurement makes one comparison.
type measurement func(context.Context) (comparison, error)

// medianOfRounds repeats a comparison, and returns the median of each side. The two sides so take
// turns, and a busy host slows both alike.
func medianOfRounds(rounds int, round func() (comparison, error)) (comparison, error) {
	var measured, baseline []time.Duration
	for range rounds {
		result, err := round()
		if err != nil {
			return comparison{}, err
		}
		measured = append(measured, result.measured)
		baseline = append(baseline, result.baseline)
	}
	return compareRounds(measured, baseline), nil
}

func median(samples []time.Duration) time.Duration {
	return percentile(samples, 50)
}

func percentile(samples []time.Duration, percent int) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[(len(sorted)-1)*percent/100]
}

// timeOf returns how long a function takes.
func timeOf(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}

// inParallel calls do for each item, with some number of calls under way at once.
func inParallel[T any](items []T, atOnce int, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// timeInParallel returns how long inParallel takes.
func timeInParallel[T any](items []T, atOnce int, do func(T) error) (time.Duration, error) {
	return timeOf(func() error { return inParallel(items, atOnce, do) })
}

// poll tests a condition, with a pause between the tests, until it holds or fails. It gives up after
// ten minutes.
func poll(ctx context.Context, pause time.Duration, holds func() (bool, error)) error {
	deadline := time.Now().Add(10 * time.Minute)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		done, err := holds()
		if err != nil || done {
			return err
		}
		time.Sleep(pause)
	}
	return errors.Timeoutf("a wait")
}

// measureFsync returns the least that a durable commit can take on the disk that the databases are on.
func measureFsync() (time.Duration, error) {
	const rounds = 200
	file, err := os.CreateTemp(diskDir, "croft-bench-")
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()

	page := make([]byte, 4096)
	began := time.Now()
	for range rounds {
		if _, err := file.WriteAt(page, 0); err != nil {
			return 0, errors.Trace(err)
		}
		if err := file.Sync(); err != nil {
			return 0, errors.Trace(err)
		}
	}
	return time.Since(began) / rounds, nil
}
