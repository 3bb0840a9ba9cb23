package main

import (
	"context"
	"database/sql"
	"os"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

const reactionSamples = 1000

// reactions has the delays of single starts on each of two controllers, and the times of bare commits.
type reactions struct {
	large, small, bareCommits []time.Duration
}

func (p fleetPair) measureReaction(ctx context.Context) ([]row, error) {
	r, err := p.sampleReactions(ctx)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("scale: from AddMachines returning to StartInstance, p99", 15,
			elapsed(percentile(r.large, 99)), elapsed(median(r.bareCommits)), "one bare commit"),
		ratioRow("scale: the same, median", 1.2,
			elapsed(median(r.large)), elapsed(median(r.small)), "with 100 present"),
	}, nil
}

// sampleReactions times how soon a new machine's start reaches the cloud. It adds and removes one
// machine at a time, on each controller in turn, and makes one bare commit between the turns.
func (p fleetPair) sampleReactions(ctx context.Context) (reactions, error) {
	bare, err := openBareDatabase(ctx, p.small.path("bare.db"))
	if err != nil {
		return reactions{}, err
	}
	defer func() { _ = bare.Close() }()

	large := &reactionSampler{controller: p.large, added: map[machine.ID]time.Time{}}
	small := &reactionSampler{controller: p.small, added: map[machine.ID]time.Time{}}
	turns := []*reactionSampler{large, small}
	var commits []time.Duration
	for range reactionSamples {
		commit, err := timeOf(func() error { return commitOneRow(ctx, bare) })
		if err != nil {
			return reactions{}, err
		}
		commits = append(commits, commit)

		for _, sampler := range turns {
			if err := sampler.sample(ctx); err != nil {
				return reactions{}, err
			}
		}
		slices.Reverse(turns) // Neither controller always goes first.
	}

	largeDelays, err := large.delays(ctx)
	if err != nil {
		return reactions{}, err
	}
	smallDelays, err := small.delays(ctx)
	if err != nil {
		return reactions{}, err
	}
	return reactions{large: largeDelays, small: smallDelays, bareCommits: commits}, nil
}

// openBareDatabase returns a SQLite database whose commits are as durable as a controller's. Like a
// controller's, its write-ahead log has reached its full size, and is written over from then on.
func openBareDatabase(ctx context.Context, path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, errors.Trace(err)
	}
	if _, err := db.ExecContext(ctx, `CREATE TABLE bare (n INTEGER PRIMARY KEY)`); err != nil {
		_ = db.Close()
		return nil, errors.Trace(err)
	}
	for range 2 * reactionSamples {
		if err := commitOneRow(ctx, db); err != nil {
			_ = db.Close()
			return nil, err
		}
	}
	return db, nil
}

func commitOneRow(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, `INSERT INTO bare VALUES (NULL)`)
	return errors.Trace(err)
}

// A reactionSampler adds single machines to one controller.
type reactionSampler struct {
	controller *simulatedController

	// added has, for each machine, when the call that added it returned.
	added map[machine.ID]time.Time
}

// sample adds one machine, waits for its start, and removes it. It waits by looking at the size of
// the journal, since a call to the controller would disturb what is being measured.
func (s *reactionSampler) sample(ctx context.Context) error {
	const rest = 5 * time.Millisecond

	// Only the line of a start is this long.
	const leastStartLine = 100

	c := s.controller
	before, err := os.Stat(c.journalPath())
	if err != nil {
		return errors.Trace(err)
	}
	response, err := c.client.AddMachines(ctx, &croftv1.AddMachinesRequest{Model: benchModel, Count: 1})
	if err != nil {
		return err
	}
	s.added[machine.ID(response.GetMachines()[0])] = time.Now()

	time.Sleep(rest)
	err = poll(ctx, rest, func() (bool, error) {
		now, err := os.Stat(c.journalPath())
		if err != nil {
			return false, errors.Trace(err)
		}
		return now.Size() > before.Size()+leastStartLine, nil
	})
	if err != nil {
		return err
	}

	_, err = c.client.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: benchModel, Machines: response.GetMachines()})
	time.Sleep(rest)
	return err
}

// delays returns, for each sample, the time from its call's return to its start in the journal.
func (s *reactionSampler) delays(ctx context.Context) ([]time.Duration, error) {
	if err := s.controller.awaitIdle(ctx); err != nil {
		return nil, err
	}
	var delays []time.Duration
	err := readJournal(s.controller.journalPath(), func(call cloudCall) {
		added, isSample := s.added[call.machine]
		if isSample && call.kind == startCall {
			delays = append(delays, call.at.Sub(added))
		}
	})
	return delays, err
}
