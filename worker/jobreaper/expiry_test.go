package jobreaper

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

func TestALeaseLastsForItsTimeoutFromTheLastSignOfLife(t *testing.T) {
	tests := []struct {
		name    string
		timeout time.Duration
		facts   leaseFacts
		want    time.Time
	}{
		{name: "the executor was never heard", timeout: time.Minute, want: second(1060)},
		{
			name:    "it was heard before the claim",
			timeout: time.Minute,
			facts:   leaseFacts{lastHeartbeat: second(900)},
			want:    second(1060),
		},
		{
			name:    "it was heard since",
			timeout: time.Second,
			facts:   leaseFacts{lastHeartbeat: second(2000)},
			want:    second(2001),
		},
		{
			name:    "it is connected without the job",
			timeout: time.Minute,
			facts:   leaseFacts{executorConnected: true, lastHeartbeat: second(2000), controllerStarted: second(1900)},
			want:    second(1060),
		},
		{
			name:    "the controller restarted",
			timeout: time.Minute,
			facts:   leaseFacts{controllerStarted: second(2000)},
			want:    second(2060),
		},
		{
			name:    "a restart gives at least 15 s",
			timeout: time.Second,
			facts:   leaseFacts{controllerStarted: second(2000)},
			want:    second(2015),
		},
		{
			name:    "it was heard since the restart",
			timeout: time.Second,
			facts:   leaseFacts{controllerStarted: second(2000), lastHeartbeat: second(2002)},
			want:    second(2003),
		},
		{
			name:    "the controller was frozen",
			timeout: time.Minute,
			facts:   leaseFacts{lastHeartbeat: second(2000), controllerResumed: second(3000)},
			want:    second(3060),
		},
		{
			name:    "a freeze gives at least 15 s",
			timeout: time.Second,
			facts:   leaseFacts{executorConnected: true, controllerResumed: second(3000)},
			want:    second(3015),
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			expiresAt, canExpire := expiryTime(job.Lease{Started: second(1000), Timeout: test.timeout}, test.facts)
			assert.True(t, canExpire)
			assert.Equal(t, test.want, expiresAt)
		})
	}
}

func TestALeaseCannotExpireWhileItsExecutorHasTheJob(t *testing.T) {
	_, canExpire := expiryTime(job.Lease{}, leaseFacts{executorConnected: true, executorHasJob: true})
	assert.False(t, canExpire)
}
