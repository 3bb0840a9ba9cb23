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

// onPostgres gives a measurement an empty database, on a new server with the default settings.
func onPostgres(measure func(context.Context, state.PostgresURL) (comparison, error)) measurement {
	return func(ctx context.Context) (comparison, error) {
		if err := need("postgres"); err != nil {
			return comparison{}, err
		}
		server, err := parts.StartDurablePostgres(diskDir)
		if err != nil {
			return comparison{}, err
		}
		defer server.Close()
		url, err := server.NewDatabase()
		if err != nil {
			return comparison{}, err
		}
		return measure(ctx, state.PostgresURL(url))
	}
}

// measurePropagation times a change from one controller's state to a watcher of another's. It takes
// turns with one bare statement that commits a row and notifies another connection.
func measurePropagation(ctx context.Context, url state.PostgresURL) (comparison, error) {
	const warmUp, samples = 200, 2000

	writerState, writer, err := openDefaultModel(ctx, state.Location{URL: url}, "a")
	if err != nil {
		return comparison{}, err
	}
	defer func() { _ = writerState.Close() }()
	readerState, reader, err := openDefaultModel(ctx, state.Location{URL: url}, "b")
	if err != nil {
		return comparison{}, err
	}
	defer func() { _ = readerState.Close() }()

	machines, err := reader.WatchMachines(ctx)
	if err != nil {
		return comparison{}, err
	}
	defer func() { _ = worker.Stop(machines) }()
	<-machines.Changes()

	bareWriter, err := connectAndExec(ctx, url, `CREATE TABLE bare (n BIGINT PRIMARY KEY)`)
	if err != nil {
		return comparison{}, err
	}
	defer func() { _ = bareWriter.Close(ctx) }()
	bareReader, err := connectAndExec(ctx, url, `LISTEN bare`)
	if err != nil {
		return comparison{}, err
	}
	defer func() { _ = bareReader.Close(ctx) }()

	var measured, bare []time.Duration
	for n := range warmUp + samples {
		began := time.Now()
		if _, err := writer.AddMachines(ctx, "", state.NewMachines{Count: 1}); err != nil {
			return comparison{}, err
		}
		<-machines.Changes()
		measured = append(measured, time.Since(began))

		began = time.Now()
		if _, err := bareWriter.Exec(ctx, `WITH added AS (INSERT INTO bare VALUES ($1)) SELECT pg_notify('bare', '')`, n); err != nil {
			return comparison{}, errors.Trace(err)
		}
		if _, err := bareReader.WaitForNotification(ctx); err != nil {
			return comparison{}, errors.Trace(err)
		}
		bare = append(bare, time.Since(began))
	}
	return comparison{measured: percentile(measured[warmUp:], 99), baseline: percentile(bare[warmUp:], 99)}, nil
}

// openDefaultModel opens the database as a controller of some name. It returns the database, which the
// caller closes, and its default model.
func openDefaultModel(ctx context.Context, location state.Location, controller peer.Name) (*state.State, *state.Model, error) {
	st, err := state.Open(ctx, state.Config{
		Location: location,
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: controller},
	})
	if err != nil {
		return nil, nil, err
	}
	closeState := func() { _ = st.Close() }

	if err := st.Initialize(ctx, func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud} }); err != nil {
		closeState()
		return nil, nil, err
	}
	found, err := st.FindModel(ctx, model.DefaultName)
	if err != nil {
		closeState()
		return nil, nil, err
	}
	return st, st.Model(found.UUID), nil
}

func connectAndExec(ctx context.Context, url state.PostgresURL, statement string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(ctx, string(url))
	if err != nil {
		return nil, errors.Trace(err)
	}
	if _, err := conn.Exec(ctx, statement); err != nil {
		_ = conn.Close(ctx)
		return nil, errors.Trace(err)
	}
	return conn, nil
}
