package follow

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
)

// ErrTimedOut is the kind of error for a wait that ended while the work goes on.
const ErrTimedOut = errors.ConstError("timed out")

// firstAnswerTimeout is the least time that the controller gets to send the first status.
const firstAnswerTimeout = 30 * time.Second

// Wait shows progress on out until a model has reached a goal. It returns the last status that it
// saw, also together with an error. That status is nil if the controller never answered.
func Wait(
	ctx context.Context,
	client croftv1.ModelServiceClient,
	model string,
	goal Goal,
	timeout time.Duration,
	out io.Writer,
) (*Status, error) {
	began := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// However short the time-out, a goal that is already reached must count. So the timer is set
	// to the real time-out only when the first status has arrived.
	timer := time.AfterFunc(max(timeout, firstAnswerTimeout), func() { cancel(ErrTimedOut) })
	defer timer.Stop()

	display := newProgressDisplay(out)
	defer display.clear()

	var lastStatus *Status
	var lastProgress Progress
	err := Watch(ctx, client, model, func(status *Status) (bool, error) {
		if lastStatus == nil {
			timer.Reset(timeout - time.Since(began))
		}
		lastStatus = status

		progress, err := goal(status)
		if err != nil {
			return false, err
		}
		lastProgress = progress
		display.show(progress)
		return progress.Reached(), nil
	})

	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrTimedOut) {
		return lastStatus, timeoutError(timeout, lastProgress, lastStatus)
	}
	return lastStatus, err
}

// timeoutError says what was still waited for. Status is nil if the controller never answered.
func timeoutError(timeout time.Duration, progress Progress, status *Status) error {
	lines := []string{fmt.Sprintf("timed out after %v, and the work goes on", timeout)}
	lines = append(lines, progress.Reasons(maxReasonsInError)...)
	switch {
	case status == nil:
		lines = append(lines, "the model: the controller has not answered")
	case status.Model.GetMessage() != "":
		lines = append(lines, "the model: "+status.Model.GetMessage())
	}
	return errors.WithType(errors.New(strings.Join(lines, "\n")), ErrTimedOut)
}
