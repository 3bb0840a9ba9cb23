package follow

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func waitingJob(message string) *croftv1.WatchJobResponse {
	return &croftv1.WatchJobResponse{Job: &croftv1.Job{Id: "7", Status: "pending", Message: message}}
}

func TestMessageIsShownOnceAndOnlyIfItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes strings.Builder
		printer := &JobPrinter{Notes: &notes}

		printer.Visit(waitingJob("brief"))
		time.Sleep(messageDelay - time.Nanosecond)
		printer.Visit(waitingJob("no executor"))
		time.Sleep(time.Minute)
		printer.Visit(waitingJob("no executor"))
		time.Sleep(time.Minute)
		printer.Visit(waitingJob("too late"))
		printer.Close()
		time.Sleep(time.Minute)

		assert.Equal(t, "Job 7 is pending: no executor\n", notes.String())
	})
}

func TestLogLinesArePlainAndMayBeLeftOut(t *testing.T) {
	var log strings.Builder
	printer := &JobPrinter{Log: &log, FormatLine: (*croftv1.LogLine).GetText}

	printer.Visit(&croftv1.WatchJobResponse{Lines: []*croftv1.LogLine{{Text: "a\rb"}, {Text: ""}, {Text: "c"}}})

	assert.Equal(t, "a b\nc\n", log.String())
}

func TestProgressIsShownOnlyOnATerminalAndIsErased(t *testing.T) {
	tests := []struct {
		onTerminal bool
		job        *croftv1.Job
		want       string
	}{
		{onTerminal: true, job: &croftv1.Job{Id: "7", Status: "running", Percent: 1}, want: "Job 7: 1%\r\x1b[K"},
		{onTerminal: true, job: &croftv1.Job{Id: "7", Status: "running"}},
		{onTerminal: true, job: &croftv1.Job{Id: "7", Status: "succeeded", Percent: 100}},
		{onTerminal: false, job: &croftv1.Job{Id: "7", Status: "running", Percent: 1}},
	}
	for _, test := range tests {
		notes := &output.Frame{ForTerminal: test.onTerminal}
		printer := &JobPrinter{Notes: notes}

		printer.Visit(&croftv1.WatchJobResponse{Job: test.job})
		printer.Close()

		assert.Equal(t, test.want, notes.String())
	}
}

func TestOnlyAJobThatHasSucceededHasNoError(t *testing.T) {
	ended := func(status, cause string) error { return JobError(&croftv1.Job{Id: "7", Status: status, Error: cause}) }

	assert.NoError(t, ended("succeeded", ""))
	assert.EqualError(t, ended("canceled", "canceled by ada"), "job 7 was canceled by ada")
	assert.EqualError(t, ended("lost", "no heartbeat"), "job 7 is lost: no heartbeat")
	assert.EqualError(t, ended("failed", "no quota"), "job 7 failed: no quota")
}
