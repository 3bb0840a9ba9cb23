package executor

import (
	"context"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/job"
)

// A pickyBackend is a controller that fails each report with what answer returns for it.
type pickyBackend struct {
	Backend
	answer func(job.Report) error
}

func (b pickyBackend) Report(_ context.Context, _ job.Pass, report job.Report) (job.Stop, error) {
	return job.NoStop, b.answer(report)
}

func newTestCourier(t *testing.T, answer func(job.Report) error) (*courier, *loggo.TestWriter) {
	logs, written := loggo.NewContext(loggo.INFO), &loggo.TestWriter{}
	if err := logs.AddWriter("test", written); err != nil {
		t.Fatal(err)
	}
	m := &means{config: Config{Backend: pickyBackend{answer: answer}, Logger: logs.GetLogger("executor")}}
	return &courier{op: m.newOperation(&job.Order{})}, written
}

func TestAJournalThatIsRefusedDoesNotHoldBackTheState(t *testing.T) {
	var delivered job.Report
	c, written := newTestCourier(t, func(report job.Report) error {
		if len(report.Journal) > 0 {
			return errors.New("index row size exceeds maximum")
		}
		delivered = report
		return nil
	})
	c.state = []byte("the state")
	c.op.record.progress(&job.JournalEntry{Resource: job.Resource{Address: "vm.a"}}, 100)
	if err := c.sendRest(t.Context(), job.Result{Status: job.Succeeded}); err != nil {
		t.Fatal(err)
	}
	if string(delivered.State) != "the state" || delivered.Result == nil {
		t.Errorf("it delivered %+v", delivered)
	}
	if log := written.Log(); len(log) != 1 || !strings.Contains(log[0].Message, "index row size") {
		t.Errorf("it logged %v", log)
	}
}

func TestAReportThatKeepsFailingIsLoggedOnce(t *testing.T) {
	failures := 3
	c, written := newTestCourier(t, func(job.Report) error {
		if failures == 0 {
			return nil
		}
		failures--
		return errors.WithType(errors.New("the disk is full"), job.ErrAway)
	})
	if err := c.sendRest(t.Context(), job.Result{Status: job.Succeeded}); err != nil {
		t.Fatal(err)
	}
	if log := written.Log(); len(log) != 1 || !strings.Contains(log[0].Message, "the disk is full") {
		t.Errorf("it logged %v", log)
	}
}
