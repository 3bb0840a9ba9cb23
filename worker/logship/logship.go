// Package logship sends a machine's log from its spool to the controller.
// It is not offered to other programs.
//
// Begin with Outbox, which does the sending. Shipper is the worker that calls it at intervals.
package logship

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the controller's record of the machine's log.
type Backend interface {
	// AppendLog skips the lines that it already has, so sending a line twice does no harm.
	AppendLog(ctx context.Context, lines []work.Line) error
}

// Config is what a shipper needs.
type Config struct {
	Backend Backend
	Outbox  *Outbox

	// Interval is the pause before each sending.
	Interval time.Duration
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Outbox == nil || c.Interval <= 0 {
		return errors.NotValidf("nil Backend or Outbox, or no Interval")
	}
	return nil
}

// Shipper is the worker that keeps sending what is new in an outbox.
type Shipper struct {
	catacomb catacomb.Catacomb
	config   Config
}

// New starts a shipper.
func New(config Config) (*Shipper, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Shipper{config: config}
	if err := loop.Start(&s.catacomb, s.loop); err != nil {
		return nil, err
	}
	return s, nil
}

// Kill asks the shipper to stop.
func (s *Shipper) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the shipper has stopped.
func (s *Shipper) Wait() error { return s.catacomb.Wait() }

func (s *Shipper) loop(ctx context.Context) error {
	for {
		select {
		case <-s.catacomb.Dying():
			return s.catacomb.ErrDying()
		case <-time.After(s.config.Interval):
		}
		if err := s.config.Outbox.Ship(ctx, s.config.Backend); err != nil {
			return err
		}
	}
}
