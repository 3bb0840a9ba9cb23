// Package logship sends a machine's log to its controller. It is not offered to other programs.
package logship

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/spool"
)

// Backend is the record of the machine's log.
type Backend interface {
	// AppendLog skips the lines that it has had.
	AppendLog(ctx context.Context, lines []work.Line) error
}

// Outbox is a spool, and how much of it has been sent.
type Outbox struct {
	dir spool.Dir

	mu    sync.Mutex
	marks map[work.Source]spool.Mark
	sent  map[work.Source]int64
}

// NewOutbox returns a spool of which nothing has been sent.
func NewOutbox(dir spool.Dir) *Outbox {
	return &Outbox{dir: dir, marks: map[work.Source]spool.Mark{}, sent: map[work.Source]int64{}}
}

// Ship sends what is new.
func (c *Outbox) Ship(ctx context.Context, to Backend) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lines []work.Line
	marks := map[work.Source]spool.Mark{}
	for _, source := range work.Sources() {
		if marks[source] = c.dir.Mark(source); marks[source] != c.marks[source] {
			lines = append(lines, c.dir.Read(source, c.sent[source])...)
		}
	}
	const most = 20_000 // a request stays small, however short the lines
	for batch := range slices.Chunk(lines, most) {
		if err := to.AppendLog(ctx, batch); err != nil {
			return errors.Annotate(err, "cannot send the machine's log")
		}
		for _, line := range batch {
			c.sent[line.Source] = line.Number
		}
	}
	c.marks = marks
	return nil
}

// Config is what a shipper needs.
type Config struct {
	Backend Backend
	Cargo   *Outbox

	// Interval is the time from one shipment to the next.
	Interval time.Duration
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Cargo == nil || c.Interval <= 0 {
		return errors.NotValidf("nil Backend or Cargo, or no Interval")
	}
	return nil
}

// Shipper is the worker that keeps sending.
type Shipper struct{ catacomb catacomb.Catacomb }

// New starts a shipper.
func New(config Config) (*Shipper, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Shipper{}
	return s, loop.Start(&s.catacomb, func(ctx context.Context) error {
		for {
			select {
			case <-s.catacomb.Dying():
				return s.catacomb.ErrDying()
			case <-time.After(config.Interval):
			}
			if err := config.Cargo.Ship(ctx, config.Backend); err != nil {
				return err
			}
		}
	})
}

// Kill asks the shipper to stop.
func (s *Shipper) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the shipper has stopped.
func (s *Shipper) Wait() error { return s.catacomb.Wait() }
