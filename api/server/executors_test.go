package server_test

import (
	"context"
	"sync"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/executorclient"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
)

func TestAnExecutorIsNotifiedOfAJobAndOfItsCancelling(t *testing.T) {
	f := newFixture(t)
	admin := f.user(adminSecret)
	client := executorclient.New(f.login(f.CreateToken(access.Token{Name: "lab", Role: access.Executor})))
	defer client.Close()
	offer := job.Offer{Place: "place", Run: "run", Kinds: job.Kinds(), Concurrency: 1}

	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer cancel()
	notifications := make(chan job.Notification, 100)
	notify := func(notification job.Notification) { notifications <- notification }
	serving.Go(func() { _ = client.Serve(ctx, func() job.Offer { return offer }, nil, notify) })
	<-notifications // The first offer is always answered.

	const secret = "a-job's-secret-of-some-length"
	order, err := client.Claim(ctx, offer, secret)
	require.NoError(t, err)
	require.Nil(t, order, "there is no job yet")
	id := f.queueImport("web")
	<-notifications
	order, err = client.Claim(ctx, offer, secret)
	require.NoError(t, err)
	require.Equal(t, id, order.Job)

	_, err = admin.CancelJob(ctx, &croftv1.CancelJobRequest{Id: id.String()})
	require.NoError(t, err)
	for notification := range notifications {
		if notification.Stops[id] == job.Interrupt {
			break
		}
	}

	_, err = client.Report(ctx, job.Pass{Job: id, Secret: "wrong"}, job.Report{})
	assert.ErrorIs(t, err, errors.Unauthorized)
	stop, err := client.Report(ctx, order.Pass, job.Report{})
	require.NoError(t, err)
	assert.Equal(t, job.Interrupt, stop)
}

func TestAWatchOfAJobHasEachLineOnceAndEndsWithTheJob(t *testing.T) {
	f := newFixture(t)
	pass := job.Pass{Job: 1, Secret: f.claimNewJob("web")}
	client := executorclient.New(f.login(""))
	defer client.Close()
	report := func(report job.Report) {
		_, err := client.Report(t.Context(), pass, report)
		require.NoError(t, err)
	}
	stream, err := f.user(adminSecret).WatchJob(t.Context(), &croftv1.WatchJobRequest{Id: "1"})
	require.NoError(t, err)
	defer func() { require.NoError(t, stream.Close()) }()
	require.True(t, stream.Receive(), stream.Err())
	assert.Contains(t, stream.Msg().GetJob().GetMessage(), "its executor is not connected")

	report(job.Report{Lines: []job.Line{{Text: "first"}}})
	report(job.Report{From: 1, Lines: []job.Line{{Text: "second"}}, Result: &job.Result{Status: job.Failed}})

	timesSeen := map[string]int{}
	var last *croftv1.Job
	for stream.Receive() {
		last = stream.Msg().GetJob()
		for _, line := range stream.Msg().GetLines() {
			timesSeen[line.GetText()]++
		}
	}
	require.NoError(t, stream.Err())
	assert.Equal(t, 1, timesSeen["first"])
	assert.Equal(t, 1, timesSeen["second"])
	assert.Equal(t, "failed", last.GetStatus())
	assert.Empty(t, last.GetMessage())
}
