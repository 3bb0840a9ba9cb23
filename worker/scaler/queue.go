package scaler

import (
	"context"

	"github.com/juju/errors"
)

// watchQueue records the source's queue again and again. A forge that fails changes nothing but the pools' status.
func (w *sourceWorker) watchQueue(ctx context.Context) error {
	failures := 0
	lastTrouble := ""
	recordedEmpty := false
	for {
		if err := w.checkLease(); err != nil {
			return err
		}
		queue, forgeErr := w.client.Queue(ctx)
		if ctx.Err() != nil {
			return errors.Trace(ctx.Err())
		}

		if forgeErr != nil {
			failures++
			recordedEmpty = false
			if trouble := forgeErr.Error(); trouble != lastTrouble {
				lastTrouble = trouble
				w.Logger.Warningf("cannot watch %s: %s", w.source.Forge.URL, trouble)
				if err := w.Backend.RecordTrouble(ctx, w.id, trouble); err != nil {
					return errors.Annotate(err, "cannot record a forge's failure")
				}
			}
			sleep(ctx, retryDelay(failures))
			continue
		}

		failures = 0
		lastTrouble = ""
		if queue.IsEmpty() && recordedEmpty {
			continue // An idle forge costs the database nothing.
		}
		waits, err := w.Backend.RecordQueue(ctx, w.id, queue)
		if err != nil {
			return errors.Annotate(err, "cannot record a forge's queue")
		}
		w.observe(waits)
		recordedEmpty = queue.IsEmpty()
	}
}
