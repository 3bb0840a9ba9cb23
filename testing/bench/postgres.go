package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/parts"
)

// onPostgres gives a benchmark an empty database, on a server with the default settings.
func onPostgres(run func(context.Context, state.PostgresURL) (measured, baseline time.Duration, err error)) measurement {
	return func(ctx context.Context) (measured, baseline time.Duration, err error) {
		if err := parts.Check("postgres"); err != nil {
			return 0, 0, errors.WithType(err, errSkipped)
		}
		server, err := parts.StartDurablePostgres(diskDir)
		if err != nil {
			return 0, 0, err
		}
		defer server.Close()
		url, err := server.NewDatabase()
		if err != nil {
			return 0, 0, err
		}
		return run(ctx, state.PostgresURL(url))
	}
}

// propagation takes turns between adding a machine through one controller's state until a
// watcher of another's has it, and one bare statement that commits a row and notifies.
func propagation(ctx context.Context, url state.PostgresURL) (measured, bare time.Duration, err error) {
	const warmUp, samples = 200, 2000
	var models [2]*state.Model
	for i, name := range []peer.Name{"a", "b"} {
		st, err := state.Open(ctx, state.Config{
			Location: state.Location{URL: url}, Key: make([]byte, state.KeySize), Self: peer.Controller{Name: name},
		})
		if err != nil {
			return 0, 0, err
		}
		defer func() { _ = st.Close() }()
		var found inventory.Model
		if err = st.Initialize(ctx, func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud} }); err == nil {
			found, err = st.FindModel(ctx, model.DefaultName)
		}
		if models[i] = st.Model(found.UUID); err != nil {
			return 0, 0, err
		}
	}
	changes, err := models[1].WatchMachines(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = worker.Stop(changes) }()
	<-changes.Changes()

	var conns [2]*pgx.Conn
	for i, statement := range []string{`CREATE TABLE bare (n BIGINT PRIMARY KEY)`, `LISTEN bare`} {
		if conns[i], err = pgx.Connect(ctx, string(url)); err != nil {
			return 0, 0, errors.Trace(err)
		}
		defer func() { _ = conns[i].Close(ctx) }()
		if _, err := conns[i].Exec(ctx, statement); err != nil {
			return 0, 0, errors.Trace(err)
		}
	}
	var ours, theirs []time.Duration
	for n := 0; n < warmUp+samples && err == nil; n++ {
		began := time.Now()
		if _, err = models[0].AddMachines(ctx, "", state.NewMachines{Count: 1}); err != nil {
			break
		}
		<-changes.Changes()
		ours, began = append(ours, time.Since(began)), time.Now()
		if _, err = conns[0].Exec(ctx, `WITH added AS (INSERT INTO bare VALUES ($1)) SELECT pg_notify('bare', '')`, n); err == nil {
			_, err = conns[1].WaitForNotification(ctx)
		}
		theirs = append(theirs, time.Since(began))
	}
	if err != nil {
		return 0, 0, errors.Trace(err)
	}
	return percentile(ours[warmUp:], 99), percentile(theirs[warmUp:], 99), nil
}
