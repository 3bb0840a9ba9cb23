package logship

import (
	"context"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/spool"
)

// maxBatchLines keeps a request small however short the lines are. The spool limits their bytes.
const maxBatchLines = 20_000

// Outbox is a spool, and knows how much of it has been sent. It is apart from the Shipper so that
// it outlives that worker's restarts, and so that an agent can send its last lines when it stops.
type Outbox struct {
	spool spool.Dir

	mu sync.Mutex

	// lastSent has the number of the last line of each source that the controller has taken.
	lastSent map[work.Source]int64

	// fingerprints are those that the sources had when all their lines were last sent.
	fingerprints map[work.Source]spool.Fingerprint
}

// NewOutbox returns the outbox of a spool, of which it has sent nothing yet.
func NewOutbox(dir spool.Dir) *Outbox {
	return &Outbox{spool: dir, lastSent: map[work.Source]int64{}}
}

// Ship sends the lines that have not been sent. If there are none, it makes no call.
func (o *Outbox) Ship(ctx context.Context, to Backend) error {
	o.mu.Lock()
	defer o.mu.Unlock()

	// A fingerprint is taken before the reading, so a line that comes in between is not missed.
	var unsent []work.Line
	fingerprints := map[work.Source]spool.Fingerprint{}
	for _, source := range work.AgentSources() {
		fingerprints[source] = o.spool.Fingerprint(source)
		if fingerprints[source] != o.fingerprints[source] {
			unsent = append(unsent, o.spool.Read(source, o.lastSent[source])...)
		}
	}

	for batch := range slices.Chunk(unsent, maxBatchLines) {
		if err := to.AppendLog(ctx, batch); err != nil {
			return errors.Annotate(err, "cannot send the machine's log")
		}
		for _, line := range batch {
			o.lastSent[line.Source] = line.Number
		}
	}
	o.fingerprints = fingerprints
	return nil
}
