package logship_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/spool"
	"github.com/croftworks/croft/worker/logship"
)

// A receiver is the controller's end. It fails with err, if that is set.
type receiver struct {
	err     error
	batches [][]string
}

func (r *receiver) AppendLog(_ context.Context, lines []work.Line) error {
	if r.err != nil {
		return r.err
	}
	var batch []string
	for _, line := range lines {
		batch = append(batch, string(line.Source)+": "+line.Text)
	}
	r.batches = append(r.batches, batch)
	return nil
}

func write(dir spool.Dir, source work.Source, output string) {
	_, _ = io.WriteString(dir.NewWriter(source), output) // A spool's writer never fails.
}

func TestEachLineIsSentOnceAndAFailedSendingIsMadeUpFor(t *testing.T) {
	dir := spool.Dir(t.TempDir())
	outbox := logship.NewOutbox(dir)
	controller := &receiver{}

	write(dir, work.Setup, "a\n")
	write(dir, work.Run, "b\n")
	require.NoError(t, outbox.Ship(t.Context(), controller))
	require.NoError(t, outbox.Ship(t.Context(), controller))

	write(dir, work.Run, "c\n")
	require.ErrorContains(t, outbox.Ship(t.Context(), &receiver{err: errors.New("away")}), "away")
	require.NoError(t, outbox.Ship(t.Context(), controller))

	assert.Equal(t, [][]string{{"setup: a", "run: b"}, {"run: c"}}, controller.batches)
}

func TestOneRequestHasAtMost20000Lines(t *testing.T) {
	dir := spool.Dir(t.TempDir())
	controller := &receiver{}
	write(dir, work.Run, strings.Repeat("\n", 20_001))

	require.NoError(t, logship.NewOutbox(dir).Ship(t.Context(), controller))

	require.Len(t, controller.batches, 2)
	assert.Len(t, controller.batches[1], 1)
}

func TestAShipperSendsAfterEachInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := spool.Dir(t.TempDir())
		controller := &receiver{}
		outbox := logship.NewOutbox(dir)
		shipper, err := logship.New(logship.Config{Backend: controller, Outbox: outbox, Interval: time.Second})
		require.NoError(t, err)

		for _, output := range []string{"a\n", "b\n"} {
			write(dir, work.Run, output)
			time.Sleep(time.Second)
			synctest.Wait()
		}

		require.NoError(t, worker.Stop(shipper))
		assert.Equal(t, [][]string{{"run: a"}, {"run: b"}}, controller.batches)
	})
}
