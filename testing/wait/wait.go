// Package wait lets a test wait, in real time, for something that another process does. It is not
// offered to other programs.
//
// Unlike testify's Eventually, a Poller runs its check on the caller's goroutine. So a check may
// fail the test, and may use a testscript.TestScript, and no check is still running afterwards.
package wait

import (
	"errors"
	"fmt"
	"time"
)

// Test is the part of a testing.T, or of a testscript.TestScript, that a Poller needs.
type Test interface {
	Fatalf(format string, args ...any)
}

// helper is a Test that can leave a function out of the place that a failure names.
type helper interface {
	Helper()
}

// A Poller repeats a check until the check passes.
type Poller struct {
	// Timeout is how long a check may keep failing.
	Timeout time.Duration

	// Interval is the pause between two checks.
	Interval time.Duration
}

// Poll repeats check until it returns nil. After the timeout, Poll returns the last error.
func (p Poller) Poll(check func() error) error {
	deadline := time.Now().Add(p.Timeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", p.Timeout, err)
		}
		time.Sleep(p.Interval)
	}
}

// NoError repeats check until it returns nil. After the timeout, it ends the test with the last error.
func (p Poller) NoError(t Test, check func() error) {
	if t, ok := t.(helper); ok {
		t.Helper()
	}
	if err := p.Poll(check); err != nil {
		t.Fatalf("%v", err)
	}
}

// True waits until a condition holds. After the timeout, it ends the test with a message that has
// the condition's description, such as "the job has ended".
func (p Poller) True(t Test, description string, holds func() bool) {
	if t, ok := t.(helper); ok {
		t.Helper()
	}
	p.NoError(t, func() error {
		if !holds() {
			return errors.New("it is still not true that " + description)
		}
		return nil
	})
}
